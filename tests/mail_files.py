"""Writes MIME parts, and small files in Outlook's formats, PDF and Word."""

import base64
import io
import struct
import zipfile
import zlib

from bayesift import Message

HEAD = b"From: shop@example.com\nSubject: offer\n"


def part(kind, content, name=None):
    """Binary content is encoded, and a str is left as it is."""
    head = f"Content-Type: {kind}\n"
    head += f'Content-Disposition: attachment; filename="{name}"\n' if name else ""
    if isinstance(content, str):
        return f"{head}\n{content}".encode()
    return f"{head}Content-Transfer-Encoding: base64\n\n".encode() + base64.encodebytes(content)


def multi(subtype, *parts):
    cut = b"cut%d" % len(b"".join(parts))
    body = b"".join(b"--%s\n%s\n" % (cut, each) for each in parts) + b"--%s--\n" % cut
    return b"Content-Type: multipart/%s; boundary=%s\n\n%s" % (subtype.encode(), cut, body)


def read(entity):
    return Message.parse(HEAD + entity)


def _typed(value):
    """A property's type and bytes. A pair is those already."""
    if isinstance(value, str):
        return 0x1F, value.encode("utf-16-le")
    if isinstance(value, int):
        return 0x40 if value >> 32 else 0x03, struct.pack("<Q", value)
    return value if isinstance(value, tuple) else (0x102, value)


def winmail(*attributes):
    return b"\x78\x9f\x3e\x22\0\0" + b"".join(
        struct.pack("<BHHI", 1, name, 6, len(value)) + value + b"\0\0"
        for name, value in [(0x9007, struct.pack("<II", 936, 0)), *attributes]
    )


def properties(values):
    """As winmail.dat lists them, after a named one."""
    data = struct.pack("<IHH16xIII", len(values) + 1, 3, 0x8001, 0, 7, 7)
    for name, (kind, value) in zip(values, map(_typed, values.values()), strict=True):
        data += struct.pack("<HH", kind, name)
        if kind in (0x03, 0x40):
            data += value[: 4 if kind == 0x03 else 8]
        else:
            data += struct.pack("<II", 1, len(value)) + value + b"\0" * (-len(value) % 4)
    return data


def storage(values, header=32, recipients=(), attachments=()):
    """A message as a .msg file stores it. A value that is a dict is an embedded message."""
    found, table = {}, bytes(header)
    for name, value in values.items():
        kind, value = (0x0D, value) if isinstance(value, dict) else _typed(value)
        is_fixed = kind in (0x03, 0x40)
        table += struct.pack("<HHI8s", kind, name, 6, value if is_fixed else b"")
        if not is_fixed:
            found[f"__substg1.0_{name:04X}{kind:04X}"] = value
    for kind, items in (("recip", recipients), ("attach", attachments)):
        for number, item in enumerate(items):
            found[f"__{kind}_version1.0_#{number:08X}"] = storage(item, 8)
    return found | {"__properties_version1.0": table}


def saved_message(values, **more):
    return compound_file(storage({0x1A: "IPM.Note"} | values, **more))


def compound_file(root):
    """MS-CFB, version 4, with one sector for each table. `root` has streams and storages."""
    sector, small, end, free = 4096, 64, 0xFFFFFFFE, 0xFFFFFFFF
    tables, data, entries = {sector: [0xFFFFFFFD], small: []}, {sector: b"", small: b""}, []

    def stored(content, unit):
        table, count = tables[unit], -(-len(content) // unit)
        start = len(table)
        table += [*range(start + 1, start + count), end][:count]
        data[unit] += content.ljust(count * unit, b"\0")
        return start if count else end

    def add(name, value, sibling):
        number, child = len(entries), free
        entries.append(None)
        if isinstance(value, dict):
            for inner in sorted(value, key=lambda name: (len(name), name.upper()), reverse=True):
                child = add(inner, value[inner], child)
            kind, content = (1, b"") if number else (5, data[small])
        else:
            kind, content = 2, value
        start = stored(content, small if kind == 2 and len(content) < sector else sector)
        fields = name.encode("utf-16-le"), 2 * len(name) + 2, kind, 1, free, sibling, child
        entries[number] = struct.pack("<64sHBBIII36xIQ", *fields, start, len(content))
        return number

    def packed(table):
        return struct.pack(f"<{len(table)}I", *table).ljust(sector, b"\xff")

    add("Root Entry", root, free)
    directory, small_table = (
        stored(b"".join(entries), sector),
        stored(packed(tables[small]), sector),
    )
    counts = -(-len(entries) // 32), 1, directory, 0, sector, small_table, 1, end, 0, 0
    start = bytes.fromhex("d0cf11e0a1b11ae1"), 0x3E, 4, 0xFFFE, 12, 6
    header = struct.pack("<8s16x5H6x10I", *start, *counts).ljust(512, b"\xff")
    return header.ljust(sector, b"\0") + packed(tables[sector]) + data[sector]


def pdf(*pages, link=""):
    """Each page is a line of text, or else the bytes of its drawing, already compressed."""
    annotation = f"<</Subtype/Link/Rect[0 0 9 9]/A<</S/URI/URI({link})>>>>" if link else ""
    kids = " ".join(f"{3 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>".encode(),
    ]
    for page in pages:
        if isinstance(page, str):
            page = zlib.compress(f"BT /F 9 Tf 20 700 Td ({page}) Tj ET".encode())
        font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
        own = f"/Resources{font}/Annots[{annotation}]/Contents {len(objects) + 2} 0 R"
        objects.append(f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]{own}>>".encode())
        objects.append(
            b"<</Filter/FlateDecode/Length %d>>stream\n%s\nendstream" % (len(page), page)
        )
    data, table = b"%PDF-1.7\n", b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, content in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(data)
        data += b"%d 0 obj\n%s\nendobj\n" % (number, content)
    trailer = b"trailer<</Root 1 0 R/Size %d>>\nstartxref\n%d\n%%%%EOF\n"
    return data + table + trailer % (len(objects) + 1, len(data))


def doc(narrow, wide):
    """The older Word format, with a piece of text in each of its two encodings."""
    places = struct.pack("<2xI2x2xI2x", 1 << 30 | 2 * 426, 426 + len(narrow))
    pieces = struct.pack("<3I", 0, len(narrow), len(narrow) + len(wide)) + places
    table = b"\1\2\0ab\2" + struct.pack("<I", len(pieces)) + pieces
    main = struct.pack("<10xH406xII", 1 << 9, 3, len(table)) + narrow.encode("cp1252")
    return compound_file(
        {"WordDocument": main + wide.encode("utf-16-le"), "1Table": b"abc" + table}
    )


def docx(paragraphs, link=""):
    """`paragraphs` is markup."""

    def relation(kind, target):
        kind = f"http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}"
        return f'<Relationships><Relationship Type="{kind}" Target="{target}"/></Relationships>'

    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("_rels/.rels", relation("officeDocument", "word/document.xml"))
        archive.writestr("word/document.xml", f'<w:document xmlns:w="w">{paragraphs}</w:document>')
        if link:
            archive.writestr("word/_rels/document.xml.rels", relation("hyperlink", link))
    return file.getvalue()
