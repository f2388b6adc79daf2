"""Sets or removes one option or resource, in the place and spelling that the script already uses."""

from collections import defaultdict

from clusters.schedulers.lines import Word
from clusters.schedulers.pbs.script import names
from clusters.schedulers.pbs.script.header import ITEMS, Directive, Header, Setting
from clusters.schedulers.pbs.script.words import MAGIC, quote
from clusters.schedulers.scripts import MAX_REMOVED, insert_lines, splice


def put(script: str, key: str, value: str | None) -> str:
    """None removes every occurrence, or another would take effect."""
    header = Header(script)
    if value is None:
        return _without_all(script, header.settings.get(key, []))
    if setting := header.get(key):
        return with_value(script, setting, value)
    letter, _, name = key[1:].partition(" ") if key.startswith("-") else ("l", "", key)
    return insert_lines(script, header.end, f"#PBS -{letter} {quote(f'{name}={value}' if name else value)}\n")


def with_name(script: str, title: str | None) -> str:
    """A title that PBS would refuse goes in a comment, above the nearest name that it takes."""
    if line := Header(script).title:
        script = splice(script, line.start, line.end + 1)
    name = names.legal_name(title) if title else None
    script = put(script, "-N", name)
    if title and name != title and (setting := Header(script).get("-N")):
        start = setting.directive.word.line.start
        return splice(script, start, start, f"{names.TITLE}{' '.join(title.splitlines())}\n")
    return script


def with_value(script: str, setting: Setting, value: str) -> str:
    directive = setting.directive
    if directive.letter in ITEMS:
        name = directive.value[slice(*setting.span)].partition("=")[0]
        return with_item(script, setting, f"{name}={value}")
    return _rewritten(script, directive, value)


def with_item(script: str, setting: Setting, item: str) -> str:
    return _rewritten(script, setting.directive, splice(setting.directive.value, *setting.span, item))


def _without_all(script: str, settings: list[Setting]) -> str:
    if len(settings) > MAX_REMOVED:
        raise ValueError(f"{settings[0].key} is given too many times to remove.")
    by_directive: dict[Directive, list[tuple[int, int]]] = defaultdict(list)
    for setting in settings:
        by_directive[setting.directive].append(setting.span)
    # From the end, so that the places stay true.
    for directive, spans in reversed(by_directive.items()):
        items = ITEMS[directive.letter].finditer(directive.value) if directive.letter in ITEMS else ()
        rest = ",".join(item[0] for item in items if item.span() not in spans)
        script = _rewritten(script, directive, rest) if rest else _without(script, directive)
    return script


def _rewritten(script: str, directive: Directive, value: str) -> str:
    if word := directive.value_word:
        return splice(script, word.start, word.end, quote(value))
    return splice(script, directive.word.start, directive.word.end, directive.prefix + quote(value))


def _without(script: str, directive: Directive) -> str:
    word = directive.word
    last = directive.value_word or word
    others = directive.prefix[:-1] + ("" if directive.value else word.text[len(directive.prefix) :])
    if others != "-":
        return splice(script, word.start, last.end, others)
    return _without_words(script, word, last)


def _without_words(script: str, first: Word, last: Word) -> str:
    """A line left with nothing on it goes too."""
    start, before = first.line.start, script[first.line.start : first.start].rstrip("\\ \t\n")
    end = script.find("\n", last.end) + 1 or len(script)
    if MAGIC.fullmatch(before) and not script[last.end : end].strip():
        return splice(script, start, end)
    return splice(script, start + len(before), last.end)
