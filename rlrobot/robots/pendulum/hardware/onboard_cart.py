"""A cart whose board runs its own built-in policy, while the host only listens."""

from collections.abc import Sequence

from rlrobot.devices.protocol import Reading
from rlrobot.devices.serial_cart import SerialCart
from rlrobot.errors import DeviceFault
from rlrobot.link.messages import FULL_DUTY, Action, Fault, Status
from rlrobot.robots.pendulum.hardware.faults import BoardFault


class OnboardCart(SerialCart):
    """`reset` starts the policy, and `step` ignores its command. Silence still stops the board."""

    needs_prompt_readings = False

    def reset(self, seed: int | None = None) -> Reading:
        if not self.board.hello.policy:
            raise DeviceFault("The board holds no policy. Upload one: `rlrobot flash --policy`.")
        super().reset(seed)
        with self._stopping_on_error():
            return self._reading(self._unless_faulty(self.board.request(Action.PLAY)))

    def delivered(self, reading: Reading) -> Sequence[Sequence[float]]:
        return [(self.board.arrived[0].duty / FULL_DUTY,)]

    def _answer(self, last: Status, command: Sequence[float]) -> Status:
        if last.fault:  # The reading that showed the fall was lost on the line.
            raise BoardFault(Fault(last.fault))
        return self._unless_faulty(self.board.watch())

    def _unless_faulty(self, status: Status) -> Status:
        """A fall is no fault of the device: the task sees it in the reading, as the board did."""
        return status if status.fault == Fault.FELL else self.checked(status)
