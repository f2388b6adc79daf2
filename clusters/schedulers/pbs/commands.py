"""How PBS's tools are called, and how their listings of the server, queues and nodes are read."""

import re

from clusters.shell import Command, CommandFailed, Result, Shell

Record = dict[str, str]
Records = dict[str, Record]

ATTRIBUTE = re.compile(r"^ {4,}([\w.-]+) = (.*)", re.MULTILINE)
# The job has ended, or is ending: that is all that was wanted of it.
ALREADY_OVER = re.compile(r"Job has finished|^qdel: Request invalid for state of job", re.MULTILINE)


def call(shell: Shell, *argv: str) -> Result:
    # Times are printed in the client's zone, and do not name it.
    return shell.run(Command(argv, env={"TZ": "UTC"}, seconds=60, max_bytes=512 * 1024 * 1024))


def output_of(tool: str, result: Result) -> str:
    if result.status:
        raise CommandFailed(" ".join(result.message.split()) or f"{tool} exited with status {result.status}.")
    return result.text


def control(shell: Shell, tool: str, *arguments: str) -> None:
    result = call(shell, tool, *arguments)
    if not ALREADY_OVER.search(result.message):
        output_of(tool, result)


def records(tool: str, result: Result, heading: str, required: str) -> Records:
    """Text, because the JSON loses one of two limits on a resource. Here they are joined with a comma."""
    found: Records = {}
    listing = re.sub(r"^#.*\n", "", output_of(tool, result).replace("\n\t", ""), flags=re.MULTILINE)
    for block in filter(None, map(str.strip, listing.split("\n\n"))):
        first_line, record = block.partition("\n")[0], Record()
        for key, value in ATTRIBUTE.findall(block):
            record[key] = f"{record[key]},{value}" if key in record else value.strip()
        if not first_line.startswith(heading) or required not in record:
            raise CommandFailed(f"{tool} printed something that the portal cannot read: {first_line[:80]!r}")
        found[first_line.removeprefix(heading)] = record
    return found
