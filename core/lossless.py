"""Any bytes as text that a database, JSON and a browser all keep, and back to the same bytes.

Each byte that is not part of UTF-8 becomes a stand-in: a private-use character, U+10FE00 plus the byte. No encoding
is guessed. Python's own stand-ins are lone surrogates, which none of those three can hold.
"""

BASE = 0x10FE00
STAND_IN_FOR_CR = chr(BASE + ord("\r"))
"""A browser turns a bare carriage return into a line break."""

# Transfers run this module on the cluster, where Python may be too old to join dictionaries with |.
BACK = {**{BASE + byte: 0xDC00 + byte for byte in range(0x80, 0x100)}, ord(STAND_IN_FOR_CR): ord("\r")}
# Should a file really hold one of the stand-ins, its own four bytes are stood in for.
THERE = {
    **{0xDC00 + byte: chr(BASE + byte) for byte in range(0x80, 0x100)},
    **{code: "".join(chr(BASE + byte) for byte in chr(code).encode()) for code in BACK},
}


def to_text(data: bytes) -> str:
    return data.decode(errors="surrogateescape").translate(THERE)


def to_bytes(text: str) -> bytes:
    return text.translate(BACK).encode(errors="surrogateescape")


def has_stand_ins(text: str) -> bool:
    return not text.isascii() and not BACK.keys().isdisjoint(map(ord, set(text)))


def legible(text: str) -> str:
    """For reading only: each byte that is not UTF-8 is spelt out, as in caf\\xe9."""
    return to_bytes(text).decode(errors="backslashreplace") if has_stand_ins(text) else text
