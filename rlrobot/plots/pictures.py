"""Picture files, marked so that drawing again replaces only what it can make again.

The mark is a comment, with a digest of what the picture was drawn from and of the picture itself.
So it gives away no path, and it no longer holds once somebody has edited the picture.
"""

import hashlib
import zlib
from pathlib import Path

from rlrobot.paths import keep_copy, replacing


def _png_comment(text: bytes) -> bytes:
    chunk = b"tEXtComment\0" + text
    return (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)


# How each format writes a comment, and what closes a file: the mark stands just before that.
FORMATS = {
    ".png": (_png_comment, b"\0\0\0\0IEND"),
    ".gif": (lambda text: b"!\xfe%c%b\0" % (len(text), text), b";"),
    ".svg": (lambda text: b"<!-- %b -->\n" % text, b"</svg>"),
    ".pdf": (lambda text: b"%% %b\n" % text, b"startxref"),
}


def write_picture(picture: bytes, path: Path, source: str) -> Path | None:
    """Any file at `path` but an earlier picture of `source` is copied first. Return the copy."""
    comment, closing = FORMATS[path.suffix.lower()]

    def mark(unmarked: bytes) -> bytes:
        digest = hashlib.sha256(ascii(source).encode() + unmarked).hexdigest()
        return comment(f"Drawn by rlrobot: {digest}".encode())

    def marked(unmarked: bytes) -> bytes:
        body, _, rest = unmarked.rpartition(closing)
        return body + mark(unmarked) + closing + rest

    with replacing(path) as draft:
        draft.write_bytes(marked(picture))
        earlier = path.read_bytes() if path.is_file() else b""
        body, _, rest = earlier.rpartition(closing)
        is_its_own = earlier == marked(body[: -len(mark(b""))] + closing + rest)
        return None if is_its_own else keep_copy(path)
