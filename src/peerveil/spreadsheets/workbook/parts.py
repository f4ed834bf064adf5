"""The XML parts of a workbook, read in little memory, and the relationships that lead to them."""

import posixpath
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers.expat import ParserCreate

from peerveil.spreadsheets import limits
from peerveil.spreadsheets.archive import Archive

_CHUNK = 1 << 16
# Far beyond any workbook, and small enough for the parser's own tables.
_MAX_DEPTH = 100
_MAX_NAMES = 10_000
_MAX_CHUNKS_IN_ELEMENT = 64


class Link(NamedTuple):
    kind: str
    part: str


def links(archive: Archive, part: str) -> dict[str, Link]:
    """A part's relationships, by id. Those of the part "" are the package's own."""
    folder, name = posixpath.split(part)
    listing = posixpath.join(folder, "_rels", f"{name}.rels")
    found = {}
    for _, each in elements(read_xml(archive, listing)) if listing in archive else ():
        if each.tag == "Relationship":
            target = posixpath.join(folder, each.attrib["Target"].replace("\\", "/"))
            kind = each.get("Type", "").rpartition("/")[2]
            found[each.attrib["Id"]] = Link(kind, target if target in archive else unquote(target))
            limits.check(archive.file, len(found), 2 * limits.MAX_PARTS, "relationships")
    return found


def linked(archive: Archive, among: dict[str, Link], kind: str, usual: str) -> str | None:
    """The part of this kind, if there is one."""
    parts = [*(link.part for link in among.values() if link.kind == kind), usual]
    return next((part for part in parts if part in archive), None)


def read_xml(archive: Archive, part: str, spare: int = 0, cells: Collection[bytes] = ()) -> bytes:
    """A part, never in UTF-16. It may have `spare` more tags than the limit, and some for each of `cells`."""
    xml = archive.read(part)
    if xml.startswith((b"\xff\xfe", b"\xfe\xff", b"<\0", b"\0<")):
        text = xml.decode("utf-16-be" if xml[0] in b"\xfe\0" else "utf-16-le")
        xml = re.sub(r"\A\ufeff?(?:<\?xml[^>]*>)?", "", text).encode()
    tags = xml.count(b"<")
    if tags > limits.MAX_ELEMENTS:
        spare += 8 * sum(map(xml.count, cells))
    limits.check(
        f"{archive.file}, in its part {part!r:.80},",
        tags - spare,
        limits.MAX_ELEMENTS,
        "XML tags besides its cells",
        "Copy the table's values into a new workbook, or save it as CSV.",
    )
    return xml


def elements(xml: bytes, whole: Collection[str] = ()) -> Iterator[tuple[str, Element]]:
    """Each element after its parent's name, without namespaces. Only those named in `whole` have content."""
    path = [""]
    ready: list[tuple[str, Element]] = []
    tree: TreeBuilder | None = None
    tree_depth = idle = 0

    def start(name: str, attributes: dict[str, str]) -> None:
        nonlocal tree, tree_depth
        name = name.rpartition(":")[2]
        if attributes:
            attributes = {each.rpartition(":")[2]: value for each, value in attributes.items()}
        if tree is None and name in whole:
            tree, tree_depth = TreeBuilder(), len(path)
            parser.CharacterDataHandler = tree.data
        if tree:
            tree.start(name, attributes)
        else:
            ready.append((path[-1], Element(name, attributes)))
        path.append(name)
        if len(path) > _MAX_DEPTH:
            raise ValueError("nested too deeply")

    def end(_: str) -> None:
        nonlocal tree
        name = path.pop()
        if tree:
            element = tree.end(name)
            if len(path) == tree_depth:
                ready.append((path[-1], element))
                tree = parser.CharacterDataHandler = None

    def refuse(*_: object) -> None:
        raise ValueError("a document type can define entities")

    names: dict[str, str] = {}
    parser = ParserCreate(intern=names)
    parser.StartElementHandler, parser.EndElementHandler, parser.StartDoctypeDeclHandler = start, end, refuse
    for offset in range(0, len(xml), _CHUNK):
        parser.Parse(xml[offset : offset + _CHUNK], offset + _CHUNK >= len(xml))
        idle = 0 if ready else idle + 1
        if idle > _MAX_CHUNKS_IN_ELEMENT or len(names) > _MAX_NAMES:
            raise ValueError("one element is too large, or there are too many kinds")
        yield from ready
        ready.clear()
