"""How the link and the motor fared while a controller drove."""

import math
from collections import Counter
from dataclasses import dataclass, field

from rlrobot.link.messages import Status


@dataclass
class LinkStats:
    steps: int = 0
    missed_ticks: int = 0
    bad_frames: int = 0  # in both directions
    _delays_10us: Counter[int] = field(default_factory=Counter, repr=False)  # 65,535 at most
    _load_squared: int = field(default=0, repr=False)

    def add(self, status: Status, ticks: int, bad_frames: int) -> None:
        self.steps += 1
        self.missed_ticks += ticks - 1
        self.bad_frames += bad_frames
        self._load_squared += status.load_squared
        if status.delay_10us:
            self._delays_10us[status.delay_10us] += 1

    def summary(self) -> dict[str, float]:
        percentiles = {"delay_median_s": 50, "delay_p99_s": 99, "delay_max_s": 100}
        delays = {name: delay for name, at in percentiles.items() if (delay := self.delay_s(at))}
        return {"bad_frames": self.bad_frames, **delays, "motor_load": self.motor_load}

    def delay_s(self, percentile: float = 50) -> float | None:
        """From a sample to its command's arrival, by the board's clock. None before the first."""
        rank = math.ceil(self._delays_10us.total() * percentile / 100)
        for delay_10us, count in sorted(self._delays_10us.items()):
            rank -= count
            if rank <= 0:
                return delay_10us / 100_000
        return None

    @property
    def motor_load(self) -> float:
        """The RMS share of stall current, as the board works it out from its limits."""
        return math.sqrt(self._load_squared / max(self.steps, 1) / 10_000)
