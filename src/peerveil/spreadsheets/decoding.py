"""From a text file's bytes to its text."""

from peerveil.errors import InputError
from peerveil.spreadsheets.sheet import quoted

ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp932", "gb18030", "cp949"),
)


def decode(file: str, data: bytes, encoding: str | None) -> str:
    if encoding is None:
        import chardet

        encoding = chardet.detect(data, max_bytes=len(data), include_encodings=ENCODINGS)["encoding"]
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
