"""Readies a serial cart for one policy, and refuses a link that the policy was not trained for."""

import numpy as np

from rlrobot.devices.serial_cart import SerialCart
from rlrobot.errors import BadInput
from rlrobot.policy import Policy
from rlrobot.rig import Rig
from rlrobot.training.experiment import command_to_train

DELAY_TOLERANCE_S = 0.001
LONGEST_USEFUL_DELAY_S = 0.04


def fit_cart(cart: SerialCart, policy: Policy) -> None:
    """Nothing moves."""
    cart.cap_commands(float(np.abs(policy.commands).max()))
    if (trained := policy.rig) is None:
        return
    spread_s = max(policy.options.get("vary_delay_s", 0.0), trained.uncertainty.delay_s)
    covered_s, delay_s = trained.link.delay_s + spread_s, cart.measure_delay_s()
    if delay_s <= covered_s + DELAY_TOLERANCE_S:
        return
    found = (
        f"The link's delay is {delay_s * 1000:.1f} ms, and this policy was trained for at most "
        f"{covered_s * 1000:.1f} ms."
    )
    if delay_s > LONGEST_USEFUL_DELAY_S:
        raise BadInput(f"{found} That is too slow to train for: see `rlrobot doctor`.")
    if not policy.training.steps:
        raise BadInput(f"{found} Measure the rig anew with `rlrobot calibrate`.")
    link = cart.rig.link.model_copy(update={"delay_s": round(delay_s, 4)})
    command = _train_command(policy, cart.rig.model_copy(update={"link": link}))
    raise BadInput(f"{found} Train for this link, then deploy the new policy:\n  {command}")


def _train_command(policy: Policy, rig: Rig) -> str:
    """The rig is spelt out, since a policy knows its rig's figures but not its file."""
    described = rig.model_dump(exclude_defaults=True, exclude={"name"})
    return command_to_train(policy, rig=described)
