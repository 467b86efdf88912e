"""Text that is safe to print."""

import sys


def printable(text: str) -> str:
    """A label must not be able to move the cursor, nor a terminal's encoding to end the run."""
    encoding = sys.stdout.encoding or "utf-8"
    text = "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)
    return text.encode(encoding, "backslashreplace").decode(encoding)
