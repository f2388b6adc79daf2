"""A program that turns a Markdown file or a notebook into blocks of harmless HTML. It loads nothing of Django.

1. `__main__` limits its own time and memory, reads the file, and prints the blocks as JSON.
2. `notebooks` walks the cells and their outputs.
3. `markup` renders Markdown, and keeps of HTML only what can do nothing. `text` colours code and tracebacks.
"""

CPU_SECONDS = 5
MEMORY_BYTES = 512 * 1024 * 1024
MAX_HTML_CHARACTERS = 32 * 1024 * 1024
MAX_BLOCKS = 2000
MAX_TEXT_CHARACTERS = 50_000

# Its exit statuses.
MALFORMED, TOO_MUCH = 3, 4
