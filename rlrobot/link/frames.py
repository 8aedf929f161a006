"""A frame is a zero, COBS(payload, CRC-16), and a zero. Any zero resynchronizes a reader."""

from binascii import crc_hqx

from cobs import cobs

LONGEST_FRAME = 64
CRC_START = 0xFFFF


def frame(payload: bytes) -> bytes:
    return b"\0%b\0" % cobs.encode(payload + crc_hqx(payload, CRC_START).to_bytes(2, "big"))


class FrameReader:
    """Finds the valid frames in a stream of bytes, however it is cut up, and counts the rest."""

    def __init__(self) -> None:
        self.bad_frames = 0
        self._unfinished = b""

    def feed(self, data: bytes) -> list[bytes]:
        """The payloads of the frames that `data` completes."""
        *finished, unfinished = (self._unfinished + data).split(b"\0")
        self._unfinished = unfinished[: LONGEST_FRAME + 1]
        payloads = [_payload(encoded) for encoded in finished if encoded]
        self.bad_frames += payloads.count(b"")
        return [payload for payload in payloads if payload]


def _payload(encoded: bytes) -> bytes:
    try:
        decoded: bytes = cobs.decode(encoded)
    except cobs.DecodeError:
        return b""
    is_valid = len(encoded) <= LONGEST_FRAME and crc_hqx(decoded, CRC_START) == 0
    return decoded[:-2] if is_valid else b""
