"""Writes and reads #SBATCH lines."""

import re
from collections.abc import Iterator

from clusters.schedulers.values import JobRequest

PLAIN = re.compile(r"[\w%+,./:=@-]+", re.ASCII)
# A quoted run, an escaped character, or a plain one. A bare # starts a comment, even inside a word.
PIECE = re.compile(r"""(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\\\S|[^\s"'#\\])""")
WORD = re.compile(rf"\s*({PIECE.pattern}+)")


def header(request: JobRequest) -> str:
    gpus = request.gpus_per_node and ":".join(filter(None, ["gpu", request.gpu_type, str(request.gpus_per_node)]))
    options = {
        "job-name": request.name,
        "partition": request.partition,
        "account": request.account,
        "time": request.time_seconds and _time(request.time_seconds),
        "nodes": request.nodes,
        "ntasks": request.tasks,
        "cpus-per-task": request.cpus_per_task,
        "mem": request.memory_mib and _memory(request.memory_mib),
        "gres": gpus,
    }
    return "".join(f"#SBATCH --{name}={quote(str(value))}\n" for name, value in options.items() if value)


def quote(value: str) -> str:
    if re.search(r"[\n\r\0]", value):
        raise ValueError("A directive cannot hold a line break.")
    return value if PLAIN.fullmatch(value) else '"' + re.sub(r'(["\\])', r"\\\1", value) + '"'


def job_name(script: str) -> str:
    return option(script, "job-name", "J")


def option(script: str, name: str, letter: str) -> str:
    """The last value that the header gives an option, or ""."""
    value, words = "", _words(script)
    for word in words:
        if word in (f"--{name}", f"-{letter}"):
            value = next(words, "")
        elif word.startswith((f"--{name}=", f"-{letter}")):
            value = word[len(name) + 3 :] if word.startswith("--") else word[2:]
    return value


def _words(script: str) -> Iterator[str]:
    for line in script.split("\n"):
        if line.strip() and not line.lstrip().startswith("#"):
            return
        position = len("#SBATCH")
        while line.startswith("#SBATCH") and (match := WORD.match(line, position)):
            position = match.end()
            pieces = (piece[1:-1] if piece[0] in "\"'" else piece for piece in PIECE.findall(match[1]))
            yield re.sub(r"\\(.)", r"\1", "".join(pieces))


def _time(seconds: int) -> str:
    days, rest = divmod(seconds, 86400)
    clock = f"{rest // 3600:02}:{rest // 60 % 60:02}:{rest % 60:02}"
    return f"{days}-{clock}" if days else clock


def _memory(mib: int) -> str:
    return f"{mib}M" if mib % 1024 else f"{mib // 1024}G"
