"""Opens a cart whose board holds a given policy, for `deploy --onboard`."""

import re
from urllib.parse import quote

import numpy as np

from rlrobot.errors import DeviceFault
from rlrobot.link.messages import BRIDGES
from rlrobot.link.ports import is_emulated
from rlrobot.monitor import Monitor
from rlrobot.policy import Policy
from rlrobot.rig import Rig
from rlrobot.robots.pendulum.hardware.c_export import header_of, task_on_board
from rlrobot.robots.pendulum.hardware.onboard_cart import OnboardCart
from rlrobot.workflows.flash import firmware_with, flash


def cart_holding(policy: Policy, rig: Rig | None, port: str, monitor: Monitor) -> OnboardCart:
    """A board that holds another policy, or none, is flashed for the bridge that it had.

    The caller has judged whether the policy is fit.
    """
    header, task = header_of(policy, rig), task_on_board(policy, rig)

    def opened(port: str) -> OnboardCart:
        return OnboardCart(
            port,
            task.rig,
            task.period_s,
            start=task.start,
            max_command=float(np.abs(policy.commands).max()),
            notify=monitor.instruct,
        )

    cart = opened(port)
    if cart.board.hello.policy == header.fingerprint:
        return cart
    cart.close()
    bridge = BRIDGES[cart.board.hello.two_pwm_inputs]
    if is_emulated(port):  # Each opening makes a new board, so that one is made with the policy.
        base, _, query = port.partition("?")
        keys = [key for key in query.split("&") if not re.match(r"(?i)\s*firmware\s*=", key)]
        keys.append(f"firmware={quote(str(firmware_with(header, bridge)))}")
        cart = opened(f"{base}?{'&'.join(keys)}")
    else:
        flash(
            cart.port.name, policy=policy, rig=rig, bridge=bridge, allow_unfit=True, monitor=monitor
        )
        cart = opened(cart.port.name)
    if cart.board.hello.policy != header.fingerprint:
        cart.close()
        raise DeviceFault("The board holds another policy than was uploaded. Run again.")
    return cart
