"""What can be wrong with the input."""

import re

MAX_MESSAGE_CHARACTERS = 2000


class UserError(Exception):
    """A failure that the user can mend. Its message names the file, the cause and the remedy.

    A message may quote its input, which can be of any length. It then loses its middle.
    """

    def __init__(self, message: str) -> None:
        message, half = printable(message), MAX_MESSAGE_CHARACTERS // 2 - 3
        super().__init__(
            message if len(message) <= MAX_MESSAGE_CHARACTERS else f"{message[:half]} ... {message[-half:]}"
        )


class Unreadable(Exception):
    """One image cannot be used. `misfit` tells one of the wrong kind from one that is damaged."""

    def __init__(self, reason: str, misfit: bool = False) -> None:
        super().__init__(reason)
        self.misfit = misfit


def printable(text: str) -> str:
    r"""With the bytes of a file name that is not UTF-8 spelled out, as in caf\xe9."""
    return re.sub("[\ud800-\udfff]", lambda byte: f"\\x{ord(byte[0]) & 0xFF:02x}", text)
