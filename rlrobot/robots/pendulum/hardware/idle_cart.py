"""The serial cart as sensors alone."""

from collections.abc import Sequence

from rlrobot.devices.protocol import Reading
from rlrobot.devices.serial_cart import SerialCart


class IdleCart(SerialCart):
    """It never drives, and so never homes: zeros are where things stood, and signs as wired."""

    def reset(self, seed: int | None = None) -> Reading:
        return self._reading(self.board.watch())

    def step(self, command: Sequence[float]) -> Reading:
        # A hand may push the cart onto a switch, or hold the stop button down: no fault matters.
        return self._reading(self.board.watch())

    def delivered(self, reading: Reading) -> Sequence[Sequence[float]]:
        return [reading.applied]
