"""Packs a function of `remote`, with what it imports, into the text of one program."""

import json
from functools import cache
from importlib.util import find_spec
from pathlib import Path

REMOTE = "files.transfers.remote"
# In the order in which they can be run.
IMPORTS = {
    "sending": ["wire", "sending"],
    "receiving": ["wire", "staging", "receiving"],
    "copying": ["wire", "sending", "staging", "copying"],
}
LOADER = """
import json, sys, types
modules, function, arguments = json.loads({call!r})
for name, source in modules:
    module = sys.modules[name] = types.ModuleType(name)
    exec(compile(source, name, "exec"), module.__dict__)
sys.modules["{remote}.wire"].run(getattr(module, function), arguments)
"""


def program(name: str, /, **arguments: object) -> str:
    """`name` is as "sending.download"."""
    module, function = name.split(".")
    names = ["core.lossless", *(f"{REMOTE}.{own}" for own in IMPORTS[module])]
    call = json.dumps([[(name, _source_of(name)) for name in names], function, arguments])
    return LOADER.format(call=call, remote=REMOTE)


@cache
def _source_of(module: str) -> str:
    spec = find_spec(module)
    assert spec
    assert spec.origin
    return Path(spec.origin).read_text()
