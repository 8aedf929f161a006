"""Opens the serial cart for a controller, and refuses a link that is too slow for that."""

from typing import Any

import numpy as np

from rlrobot.devices.serial_cart import SerialCart
from rlrobot.errors import BadInput
from rlrobot.policy import Policy
from rlrobot.robot import Connection
from rlrobot.robots.pendulum.task import CartTask

DELAY_TOLERANCE_S = 0.001
LONGEST_USEFUL_DELAY_S = 0.04


def connect(task: CartTask[Any], connection: Connection) -> SerialCart:
    """Nothing moves."""
    port, monitor, commands, policy, onboard = connection
    if onboard:
        from rlrobot.robots.pendulum.hardware.onboard import cart_holding

        if policy is None:
            raise BadInput("Only a policy's grids of boxes run on the board. Leave out --onboard.")
        return cart_holding(policy, task.rig, port, monitor)
    hardest = 1.0 if commands is None else float(np.abs(commands).max())
    cart = SerialCart(
        port,
        task.rig,
        task.period_s,
        start=task.start,
        max_command=hardest,
        notify=monitor.instruct,
    )
    try:
        if policy or commands is None:  # A learner adapts to the link that it finds.
            _check_delay(cart, policy.task() if policy else task, policy)
    except BaseException:
        cart.close()
        raise
    return cart


def _check_delay(cart: SerialCart, designed_for: Any, policy: Policy | None) -> None:
    rig, delay_s = designed_for.rig, cart.measure_delay_s()
    covered_s = rig.link.delay_s + max(designed_for.options.vary_delay_s, rig.uncertainty.delay_s)
    if delay_s <= covered_s + DELAY_TOLERANCE_S:
        return
    what = "policy was trained" if policy else "controller was designed"
    found = (
        f"The link's delay is {delay_s * 1000:.1f} ms, and this "
        f"{what} for at most {covered_s * 1000:.1f} ms."
    )
    if delay_s > LONGEST_USEFUL_DELAY_S:
        raise BadInput(f"{found} That is too slow to train for: see `rlrobot doctor`.")
    if not (policy and policy.training.steps):
        raise BadInput(f"{found} Measure the rig anew with `rlrobot calibrate`.")
    from rlrobot.training.experiment import command_to_train

    # The rig is spelt out, since a policy knows its rig's parameters but not its file.
    described = cart.rig.model_dump(exclude_defaults=True, exclude={"name"})
    described["link"]["delay_s"] = round(delay_s, 4)
    command = command_to_train(policy, rig=described)
    raise BadInput(f"{found} Train for this link, then deploy the new policy:\n  {command}")
