"""The files in a zip archive, which most workbooks are too."""

import io
import posixpath
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from peerveil.errors import InputError
from peerveil.spreadsheets import limits


class Archive:
    """Names match without regard to case and the kind of slash."""

    def __init__(self, file: str, data: bytes) -> None:
        self.file = file
        limits.check(file, data.count(b"PK\x01\x02"), limits.MAX_PARTS, "files in it")
        self._zip = ZipFile(io.BytesIO(data))
        entries = self._zip.infolist()
        limits.check(file, sum(each.file_size for each in entries), limits.MAX_BYTES, "bytes when unpacked")
        self._entries = {_key(each.filename): each for each in entries}
        self.names = [each.filename.replace("\\", "/") for each in entries]

    def __contains__(self, name: str) -> bool:
        return _key(name) in self._entries

    def size(self, name: str) -> int:
        return self._entries[_key(name)].file_size

    def read(self, name: str) -> bytes:
        entry = self._entries[_key(name)]
        if entry.flag_bits & 1:
            raise InputError(f"{self.file} has a password. Unpack it, and give the file that is inside.")
        if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # the others unpack without a bound
            raise InputError(f"{self.file} is packed in an unusual way. Unpack it, or save it again.")
        with self._zip.open(entry) as stream:
            return stream.read(entry.file_size + 1)


def _key(name: str) -> str:
    return posixpath.normpath(name.replace("\\", "/").lower()).lstrip("/")
