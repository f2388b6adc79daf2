import json
import resource
import sys
from dataclasses import asdict
from itertools import islice

from files.previews import renderer
from files.previews.renderer import notebooks
from files.previews.renderer.markup import Block, Markup


def main(kind: str) -> int:
    markup = Markup(**json.loads(sys.stdin.buffer.readline()))
    data = sys.stdin.buffer.read()
    if kind == "markdown":
        blocks = [Block("markdown", markup.from_markdown(data.decode()))]
    else:
        try:
            blocks = list(islice(notebooks.blocks_of(json.loads(data), markup), renderer.MAX_BLOCKS + 1))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return renderer.MALFORMED
    if sum(len(block.html) for block in blocks) > renderer.MAX_HTML_CHARACTERS:
        return renderer.TOO_MUCH
    shown = [asdict(block) for block in blocks[: renderer.MAX_BLOCKS]]
    facts = {"is_cut_short": len(blocks) > len(shown), "lacks_pictures": markup.lacks_pictures}
    sys.stdout.write(json.dumps({"blocks": shown} | facts))
    return 0


def limit(what: int, most: int) -> None:
    _soft, hard = resource.getrlimit(what)
    most = most if hard == resource.RLIM_INFINITY else min(most, hard)
    resource.setrlimit(what, (most, most))


if __name__ == "__main__":
    limit(resource.RLIMIT_CORE, 0)
    limit(resource.RLIMIT_CPU, renderer.CPU_SECONDS)
    limit(resource.RLIMIT_AS, renderer.MEMORY_BYTES)
    try:
        sys.exit(main(sys.argv[1]))
    except MemoryError:
        sys.exit(renderer.TOO_MUCH)
