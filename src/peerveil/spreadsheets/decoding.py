"""From a text file's bytes to its text."""

import re
from contextlib import suppress
from itertools import zip_longest

lazy import chardet
lazy from chardet import DetectionDict

from peerveil.errors import InputError
from peerveil.spreadsheets.sheet import quoted

ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp932", "gb18030", "cp949"),
)

# The share of the best guess's confidence from which another guess puts it in doubt.
_CLOSE = 0.7
_CLOSE_TO_WESTERN = 0.95  # French scores nearly as well in cp1250, and is by far the likelier
_NON_ASCII_WORD = re.compile(rb"(?<![^ \t\r\n,;])[^ \t\r\n,;\x80-\xff]*+[\x80-\xff][^ \t\r\n,;]*")
_CELL = re.compile(r"[^\t\r\n,;]+")


def decode(file: str, data: bytes, encoding: str | None) -> str:
    if encoding is None:
        # Plain words read alike in every code page, and would drown the few that tell them apart.
        # Only UTF-16 and UTF-32 have zero bytes, and they cannot be cut into words.
        words = data if b"\0" in data else b" ".join(_NON_ASCII_WORD.findall(data))
        guesses = chardet.detect_all(
            words,
            ignore_threshold=True,
            max_bytes=len(data),
            include_encodings=ENCODINGS,
            compat_names=False,
        )
        _refuse_doubt(file, data, guesses)
        encoding = guesses[0]["encoding"]
    if encoding is None:
        raise InputError(
            f"{file} is neither text nor an .xlsx workbook. Save it as .xlsx or CSV, "
            "or if it is text, name its encoding with --encoding."
        )
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise InputError(
            f"There is no encoding {quoted(encoding)}. Give --encoding one such as utf-8 or cp1252."
        ) from None
    except UnicodeError:
        raise InputError(
            f"{file} is not {encoding} text. Name its encoding with --encoding, or save it as CSV UTF-8."
        ) from None


def _refuse_doubt(file: str, data: bytes, guesses: list[DetectionDict]) -> None:
    """Raises if guesses that score about as well as the best give different texts."""
    best = guesses[0]
    is_western = best["encoding"] == "cp1252"
    least = best["confidence"] * (_CLOSE_TO_WESTERN if is_western else _CLOSE)
    encodings: dict[str, str] = {}  # by the text that each gives
    for guess in guesses:
        if guess["encoding"] and guess["confidence"] > least:
            with suppress(UnicodeError):
                encodings.setdefault(data.decode(guess["encoding"]), guess["encoding"])
    if len(encodings) > 1:
        cells = zip_longest(*((cell[0] for cell in _CELL.finditer(text)) for text in encodings), fillvalue="")
        readings = zip(next(each for each in cells if len(set(each)) > 1), encodings.values(), strict=True)
        shown = " or ".join(f"{quoted(cell)} ({encoding})" for cell, encoding in readings)
        raise InputError(
            f"{file} can be read in several ways: it may say {shown}. "
            "Name its encoding with --encoding, or save it as CSV UTF-8."
        )
