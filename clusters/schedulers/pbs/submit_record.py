"""What PBS still knows of how a job was submitted: qsub's arguments and the variables, but never the script."""

import html
import re
import shlex
from datetime import datetime

from clusters.schedulers.pbs import job_records, reports
from clusters.schedulers.pbs.commands import call, output_of
from clusters.schedulers.pbs.listing import GONE
from clusters.schedulers.pbs.server import UNFOLDED_SINCE, Server
from clusters.schedulers.submit_lines import SubmitRecord
from clusters.shell import Shell
from core import lossless

VARIABLE = re.compile(r"([^,=]+)=((?:\\.|[^,])*)")
# The words of `qsub -- COMMAND`, which alone keep their bounds.
COMMAND_WORD = re.compile(r"<jsdl-hpcpa:(?:Executable|Argument)>([^<]*)<")
COMMAND_LINES = re.compile(r"^    (?:executable|argument_list) = .*", re.MULTILINE)


def read(shell: Shell, server: Server, job_id: str, owner: str, not_after: datetime) -> SubmitRecord:
    is_folded = not server.is_at_least(UNFOLDED_SINCE)
    wide = [] if is_folded else ["-w"]
    finished_too = ["-x"] if server.keeps_history else []
    result = call(shell, "qstat", "-f", *wide, *finished_too, job_id)
    if GONE.search(result.message):
        return SubmitRecord()
    listing = output_of("qstat", result)
    _id, record = next(job_records.split(result.stdout, is_folded=is_folded), ("", {}))
    created = reports.moment(record.get("ctime"))
    if record.get("Job_Owner", "").partition("@")[0] != owner or not created or created > not_after:
        return SubmitRecord()
    variables = {name: _unescaped(value) for name, value in VARIABLE.findall(record.get("Variable_List", ""))}
    words = COMMAND_WORD.findall("".join(COMMAND_LINES.findall(listing.replace("\n\t", "") if is_folded else listing)))
    return SubmitRecord(
        line=f"qsub {record.get('Submit_arguments', '')}".strip(),
        script=lossless.to_bytes(f"#!/bin/bash\n{shlex.join(map(html.unescape, words))}\n") if words else None,
        variables=variables,
        directory=variables.get("PBS_O_WORKDIR", ""),
    )


def _unescaped(value: str) -> str:
    return re.sub(r"\\(.)", lambda escape: {"n": "\n", "t": "\t"}.get(escape[1], escape[1]), value)
