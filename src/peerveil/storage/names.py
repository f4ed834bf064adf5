"""An organisation's name, as members see it on the panel. It is a text file in the role's folder."""

from pathlib import Path

from peerveil.errors import InputError
from peerveil.files import write_private
from peerveil.identity.panel import check_name
from peerveil.storage.layout import Layout


def tidy_name(name: str | None, source: object = "--name") -> str | None:
    try:
        return None if name is None else check_name(" ".join(name.split()))
    except ValueError as error:
        raise InputError(f"{source} cannot be used: {error}. Correct it.") from None


def write_name(layout: Layout, folder: Path, name: str | None) -> None:
    if name:
        write_private(folder / layout.name_file, f"{name}\n".encode())


def read_name(layout: Layout, folder: Path) -> str | None:
    path = folder / layout.name_file
    try:
        text = path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        return None
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    return tidy_name(text, path) if text.strip() else None
