"""How sbatch spells times, sizes, counts and GPUs. Each reader raises ValueError for what sbatch refuses."""

import re

TIME = re.compile(
    r"(?:(\d{1,9})-(\d{1,9})(?::(\d{1,9}))?(?::(\d{1,9}))?|(?:(\d{1,9}):(?=\d+:))?(\d{1,9})(?::(\d{1,9}))?)", re.ASCII
)
MEMORY = re.compile(r"\s*\+?(\d{1,18})(?:([KMGT])B?)?", re.IGNORECASE | re.ASCII)
NUMBER = re.compile(r"\s*\+?(\d{1,18})", re.ASCII)
NODES = re.compile(r"\s*\+?(\d{1,9})(k?)(m?)\s*", re.IGNORECASE | re.ASCII)
GPUS = re.compile(r"(?:(?P<type>[^:=]+)[:=])??(?P<count>\d{1,9})|(?P<only_type>[^:=]+)", re.ASCII)
CPUS = re.compile(r"(?<![^,])cpu[:=](\d{1,9})(?![^,])", re.IGNORECASE | re.ASCII)
# Slurm passes over spaces, brackets, empty items and whatever follows the %.
INDICES = re.compile(r"[\s\[]*+(?:\+?(\d{1,9})(?:-(\d{1,9})(?::\d{1,9})?)?\]?)?", re.ASCII)


def read_time(text: str) -> int:
    """Seconds, rounded up to whole minutes; 0 is no limit. A bare 1:30 is minutes and seconds."""
    if text.upper() in ("-1", "INFINITE", "UNLIMITED"):
        return 0
    # "2-" passes too, as two days.
    match = TIME.fullmatch(re.sub(r"^(\d+)-$", r"\1-0", text))
    if not match:
        raise ValueError(text)
    days, *clock = (int(part or 0) for part in match.groups())
    hours, minutes, seconds = clock[:3] if match[1] else clock[3:]
    return ((days * 24 + hours) * 60 + minutes + (seconds + 59) // 60) * 60


def write_time(seconds: int) -> str:
    days, rest = divmod(seconds, 86400)
    clock = f"{rest // 3600:02}:{rest // 60 % 60:02}:{rest % 60:02}"
    return f"{days}-{clock}" if days else clock


def read_memory(text: str) -> int:
    match = MEMORY.fullmatch(text)
    if not match:
        raise ValueError(text)
    kib: int = int(match[1]) * 1024 ** "KMGT".index((match[2] or "M").upper())
    return (kib + 1023) // 1024


def write_memory(mib: int) -> str:
    return f"{mib}M" if mib % 1024 else f"{mib // 1024}G" if mib else "0"


def read_count(text: str) -> int:
    match = NUMBER.fullmatch(text)
    if not match or not int(match[1]):
        raise ValueError(text)
    return int(match[1])


def read_node_range(text: str) -> tuple[int, int | None]:
    """The least and most of 4, 2-8, -8 or, since 23.02, of 2,4,8 and 2-8:2."""
    counts = []
    for part in re.split(r"[-,]", re.sub(r":\d+$", "", re.sub("^-", "1-", text)), maxsplit=100):
        if not (match := NODES.fullmatch(part)):
            raise ValueError(text)
        counts.append(int(match[1]) * (1024 if match[2] else 1) * (1024**2 if match[3] else 1))
    if "-" in text and 0 < counts[1] < counts[0]:
        raise ValueError(text)
    return counts[0], counts[-1] or None


def read_array(text: str) -> str:
    for item in text.partition("%")[0].split(","):
        if not (match := INDICES.fullmatch(item)) or (match[2] and int(match[2]) < int(match[1])):
            raise ValueError(text)
    return text


def read_gpus(text: str) -> list[tuple[str, int]]:
    """Model and count of each part of 2, a100:2 or a100:2,t4:1. The model is "" where none is named."""
    found = []
    for part in filter(None, text.split(",")):
        if not (match := GPUS.fullmatch(part)):
            raise ValueError(text)
        found.append((match["type"] or match["only_type"] or "", int(match["count"] or 1)))
    return found


def require_form(pattern: str, text: str) -> None:
    if not re.fullmatch(pattern, text, re.IGNORECASE | re.ASCII):
        raise ValueError(text)


def cpus_among(resources: str) -> int | None:
    """The cores in --tres-per-task=cpu=4,gres/gpu=1."""
    match = CPUS.search(resources)
    return int(match[1]) if match else None


def is_gpu_resource(entry: str) -> bool:
    return bool(re.match(r"(gres[:/])?gpu([:=]|$)", entry))


def read_gpu_resources(text: str) -> list[tuple[str, int]]:
    """The GPUs among --gres=gpu:a100:2,nvme:1 or --tres-per-task=gres/gpu=1."""
    entries = [entry.partition("gpu")[2][1:] or "1" for entry in text.split(",") if is_gpu_resource(entry)]
    return read_gpus(",".join(entries)) if entries else []
