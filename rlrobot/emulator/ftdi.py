"""An FTDI bridge and its driver, on the way from the board to the host (FTDI's AN232B-04)."""

PACKET_BYTES = 62
TRANSFER_PACKETS = 64  # The driver asks for 4 kB at a time.


class Ftdi:
    """The chip sends a packet when it is full or the timer ends, and then restarts the timer.

    The driver passes nothing on until a short packet comes, or its transfer is full.
    """

    def __init__(self, latency_s: float) -> None:
        self._latency_s = self.timer_ends_s = latency_s
        self._held = b""

    def carry(self, sent: bytes, now_s: float) -> bytes:
        """Take what the board has just sent, and return what reaches the host."""
        packets_before = len(self._held) // PACKET_BYTES
        self._held += sent
        packets, passed = len(self._held) // PACKET_BYTES, 0
        if packets > packets_before:
            self.timer_ends_s = now_s + self._latency_s
            passed = packets * PACKET_BYTES if packets >= TRANSFER_PACKETS else 0
        elif now_s >= self.timer_ends_s:
            self.timer_ends_s = now_s + self._latency_s
            passed = len(self._held)
        arrived, self._held = self._held[:passed], self._held[passed:]
        return arrived
