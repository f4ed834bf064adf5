"""Zip files and binary workbooks, made by hand."""

import io
from struct import pack
from zipfile import ZIP_DEFLATED, ZipFile

RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def zipped(parts):
    with ZipFile(data := io.BytesIO(), "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    return data.getvalue()


def parts_of(data):
    with ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def record(kind, data=b""):
    return bytes([kind] if kind < 128 else [kind & 127 | 128, kind >> 7]) + bytes([len(data)]) + data


def wide(text):
    return pack("<I", len(text)) + text.encode("utf-16-le")


def links(*targets):
    entries = (
        f'<Relationship Id="r{index}" Type="{RELATIONSHIPS}/{kind}" Target="{target}"/>'
        for index, (kind, target) in enumerate(targets)
    )
    return f"<Relationships>{''.join(entries)}</Relationships>"


def xlsb(cells, before=b"", after=b"", codes=(), deferred=False):
    """The sheet Data and the hidden sheet Old. Style n has the nth code, and the shared text is Steel."""

    def sheet(cells, before=b"", after=b""):
        start = record(129) + record(148, bytes(16))
        return start + before + record(145) + cells + record(146) + after + record(130)

    def style(format_id):
        return record(47, pack("<HH", 0, format_id) + bytes(12))

    ids = range(164, 164 + len(codes))
    styles = [
        record(615, pack("<I", len(codes))),
        *(record(44, pack("<H", each) + wide(code)) for each, code in zip(ids, codes, strict=True)),
        *(record(616), record(626, pack("<I", 1)), style(9), record(627)),
        *(record(617, pack("<I", len(codes) + 1)), *map(style, [0, *ids]), record(618)),
    ]
    book = [
        record(131),
        record(153, bytes(12)),
        record(143),
        record(156, pack("<II", 0, 1) + wide("r0") + wide("Data")),
        record(156, pack("<II", 1, 2) + wide("r1") + wide("Old")),
        record(144),
        record(157, bytes(24) + pack("<H", deferred)),
        record(132),
    ]
    return zipped(
        {
            "_rels/.rels": links(("officeDocument", "xl/workbook.bin")),
            "xl/_rels/workbook.bin.rels": links(("worksheet", "data.bin"), ("worksheet", "old.bin")),
            "xl/workbook.bin": b"".join(book),
            "xl/styles.bin": b"".join(styles),
            "xl/sharedStrings.bin": record(159, pack("<II", 1, 1)) + record(19, b"\0" + wide("Steel")),
            "xl/data.bin": sheet(cells, before, after),
            "xl/old.bin": sheet(b""),
        }
    )
