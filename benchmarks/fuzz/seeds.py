"""Where fuzzing starts: the starters, the examples, and what real schedulers answered."""

import io
import json
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path

import openpyxl
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from benchmarks.fuzz.texts import SHEET

ROOT = Path(__file__).parents[2]
RECORDINGS = ROOT / "tests/recordings"

# What the starters, being well behaved, do not show.
ODD_SCRIPTS = {
    "slurm": [
        "#!/bin/sh\n#SBATCH -HJ 'a b' -t 1-2:3 -N2-4 --mem 1G # why\n#SBATCH -p\n"
        "#SBATCH gpu -o x\\y --gres=gpu:t4:2,nvme\n#SBATCH hetjob\n#YBATCH -r small\n"
        "#SBATCH -A x -d afterok:1:2 --mail-type=END -G a:1\nsrun $SLURM_JOBID\n",
        "#SBATCH \u2013time=2h --mem = 1.5G -J \u201ca\u201d\n#PBS -l walltime=1:00,nodes=2 -N x\n"
        "#SBATCH --nodse=2 -J a b -a 1-9:2%3\ncat <<E\nE\n#SBATCH -n=2\nCUDA_VISIBLE_DEVICES=0 $SLURM_JOB_DI qsub\n",
    ],
    "pbs": [
        "#!/bin/sh\n# Job title: a b\n#PBS -VN a_b -l walltime=1:00:00,select=2:ncpus=4:mem=1gb+1:host=a \\\n -q 'x'\n"
        "#PBS -J 1-9:2%3 -W depend=afterok:1.vm,block=true -o h:/x/ -j oe -m abe -l place=pack:excl\n./a $PBS_JOBID\n",
        "#!/bin/bash\n#PBS -l nodes=2:ppn=8:gpus=1+cn2,pmem=1gb -t 1-4 -d /x -A x\n"
        "#PBS -l mem=4 -l ncpus=2 -k oe\n$PBS_NP\n",
        "#PBS \u2013N a b # c\n#PBS -l walltime=2h, mem = 1.5G -I\n"
        "#PBS -l ncpus=2,mem=1gb,wallitme=1\nsrun\n#PBS -q a\n",
    ],
}
# The recordings have only some of the columns that the portal asks for.
CELLS = {
    **dict.fromkeys(["JobArrayID", "JobID"], "7_[1-9:2%3]"),
    **dict.fromkeys(["SubmitTime", "StartTime", "EndTime", "Submit", "Start", "End"], "1767225600"),
    **dict.fromkeys(["TimeLimit", "Timelimit", "TotalCPU"], "1-02:03:04"),
    **dict.fromkeys(["tres-alloc", "ReqTRES", "TRESUsageInTot"], "cpu=4,mem=1.50G,gres/gpu=2,gres/gpu:a100=2"),
    **dict.fromkeys(["Gres", "GresUsed"], "gpu:v100:2(S:0-1),mps:200"),
    **{"NodeList": "cn[01-03,07]", "StdOut": "/home/a/%x-%4j-%N.out", "NumCPUs": "1.50K", "NumNodes": "2-4"},
    **{"State": "FAILED", "ExitCode": "3:0", "CPUsState": "2/30/0/32", "StateComplete": "mixed+drain"},
}
ROSTERS = [
    b'Class list\nFirst name,Last name,E-mail\nAna,"Silva, Jr",ana@example.org\nBo,,Bo <bo@example.org>\n',
    "\ufeff\u6c0f\u540d;\u30e1\u30fc\u30eb\r\n\u5c71\u7530;yamada\uff20example.org\r\n".encode(),
    b'"Silva, Ana" <ana@example.org>; mailto:bo@example.org\ncy@example.org\tCy\n',
]
SETTINGS = [
    b"# A comment\nexport PORTAL_FUZZED = %b  # why\n" % value
    for value in (
        *(b"'https://portal.example.org:8443/'", b'"Portal <a@example.org>"', b"smtp+tls://u:p@[::1]:587?timeout=1"),
        *(
            b"postgresql://u:p@h1:1,h2:2/db?conn_max_age=3",
            b"America/Sao_Paulo",
            b"~/logo.png",
            b"730",
            b"A" * 43 + b"=",
        ),
    )
]


def scripts(scheduler: str) -> list[bytes]:
    starters = sorted((ROOT / "jobs/composer/starters" / scheduler).glob("*.sh"))
    return [file.read_bytes() for file in starters] + [script.encode() for script in ODD_SCRIPTS[scheduler]]


def site_files() -> list[bytes]:
    """Without comments, where a mutation would be wasted."""
    return [re.sub(rb"(?m)^#.*\n", b"", file.read_bytes()) for file in sorted((ROOT / "examples").glob("*.toml"))]


def recorded(*patterns: str) -> list[bytes]:
    """Each as stdout, NUL and stderr."""
    files = sorted(file for pattern in patterns for file in RECORDINGS.glob(f"{pattern}.txt"))
    streams = (re.findall(rb"(?ms)^### std(?:out|err)[^\n]*\n(.*?)(?=^### |\Z)", file.read_bytes()) for file in files)
    return [b"\0".join(pair) for pair in streams]


def replies(*patterns: str) -> list[bytes]:
    """Each as an exit status, and both streams."""
    return [bytes([number % 2]) + reply.replace(b"\0", b"") for number, reply in enumerate(recorded(*patterns))]


def taped(command: str, *patterns: str) -> list[bytes]:
    """What a PBS server printed for a command, in these tests."""
    found = set()
    for file in (file for pattern in patterns for file in (RECORDINGS / "pbs/tapes").glob(f"{pattern}.json")):
        tape = json.loads(file.read_text())
        numbers = (number for call, numbers in tape["calls"].items() if f": {command}" in call for number in numbers)
        found |= {"\n".join(tape["answers"][number][1]).encode("latin-1") for number in numbers}
    return sorted(found, key=lambda answer: (len(answer), answer))[-6:]


def table(columns: Sequence[str], recording: str = "") -> list[bytes]:
    header, *lines = recorded(recording)[0].rstrip(b"\0").decode().lower().splitlines() if recording else [""]
    known = [dict(zip(header.split("|"), line.upper().split("|"), strict=True)) for line in lines]
    rows = ([row.get(column.lower(), CELLS.get(column, "1")) for column in columns] for row in [{}, *known])
    return [("|".join(row) + "|\n").encode() for row in rows]


def public_keys() -> list[bytes]:
    keys = (ed25519.Ed25519PrivateKey.from_private_bytes(bytes(32)), ec.derive_private_key(1, ec.SECP256R1()))
    lines = [key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH) for key in keys]
    putty = b'---- BEGIN SSH2 PUBLIC KEY ----\nComment: "a"\n%b\n---- END SSH2 PUBLIC KEY ----\n'
    return [b'from="a" %b me@laptop\n' % line for line in lines] + [putty % line.split()[1] for line in lines]


def workbook() -> tuple[bytes, bytes]:
    """The file, and its sheet."""
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in (["Name", "E-mail"], ["Ana Silva", "ana@example.org"], [7, "bo@example.org"]):
        book.worksheets[0].append(row)
    book.save(file)
    return file.getvalue(), zipfile.ZipFile(file).read(SHEET)
