"""Writes small ELF files whose every symbol is chosen."""
import struct

TEXT = 0x1000  # both the address of the code and its offset
BUILD_ID = "ab" * 20


def elf(symbols, code=b"", stripped=False):
    """`symbols` are (name, address, size). A stripped file has them as dynamic ones."""
    names, table = b"\0", bytes(24)
    for name, address, size in symbols:
        table += struct.pack("<IBBHQQ", len(names), 0x12 if size else 0, 0, 1, address, size)
        names += name.encode(errors="surrogateescape") + b"\0"
    code = code.ljust(max(address + size for _, address, size in symbols) - TEXT, b"\x90")
    note = struct.pack("<III4s", 4, 20, 3, b"GNU") + bytes.fromhex(BUILD_ID)
    body, sections = b"", bytes(64)
    for kind, flags, link, data in [(1, 6, 0, code), (7, 2, 0, note),
                                    (11 if stripped else 2, 0, 4, table), (3, 0, 0, names)]:
        offset = TEXT + len(body)
        sections += struct.pack("<IIQQQQIIQQ", 0, kind, flags, offset, offset, len(data), link,
                                0, 1, 0)
        body += data
    header = b"\x7fELF\2\1\1".ljust(16, b"\0") + struct.pack(
        "<HHIQQQIHHHHHH", 2, 62, 1, 0, 64, TEXT + len(body), 0, 64, 56, 1, 64, 5, 4)
    segment = struct.pack("<IIQQQQQQ", 1, 5, TEXT, TEXT, TEXT, len(code), len(code), 1)
    return (header + segment).ljust(TEXT, b"\0") + body + sections


def in_a_row(names):
    """Symbols of 32 bytes, each with a gap of 32 after it."""
    return [(name, TEXT + 64 * i, 0 if name.endswith("_entry") else 32)
            for i, name in enumerate(names)]
