"""Bytes to text, for configs and tables alike."""

from charset_normalizer import from_bytes

from geoml_cli.errors import InputError

ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]


def decode(raw: bytes, origin: str) -> str:
    match = from_bytes(raw, cp_isolation=ENCODINGS).best()
    if match is None:
        raise InputError(f"{origin}: this is not a text file. Save it as UTF-8.")
    return str(match)
