"""Rewards and features of your own, for the built-in robots.

rlrobot train own_reward.py:brisk --out brisk.npz
rlrobot train own_reward.py:pumping --out pumping.npz
rlrobot deploy pumping.npz --task own_reward.py:pumping --port sim
"""

import math

import numpy as np

import rlrobot

# Keep the cart 5 cm right of the middle.
aside = rlrobot.customize("balance", reward=lambda state: -0.02 * abs(state.position - 0.05))

brisk = rlrobot.customize("walk", reward=lambda state: 0.02 * state.stance_rate_rad_s)


def power(state, command):
    """What the motors put in. Braking gives nothing back."""
    hip = command.hip_n_m * (state.stance_rate_rad_s - state.swing_rate_rad_s)
    return max(hip, 0) + max(command.ankle_n_m * state.stance_rate_rad_s, 0)


frugal = rlrobot.customize("walk", reward=lambda state, command: -1e-3 * power(state, command))

FREQUENCY_RAD_S = rlrobot.load_rig().pole.frequency_rad_s


def energy(state):
    """0 at rest on top, and -2 hanging."""
    return (state.sway / FREQUENCY_RAD_S) ** 2 / 2 + math.cos(state.angle) - 1


pumping = rlrobot.customize(
    "swing-up",
    features={"energy": energy},
    edges={
        "position": np.linspace(-0.12, 0.12, 6),
        "velocity": [-0.2, 0.2],
        "angle": np.linspace(-3, 3, 30),
        "sway": np.linspace(-8, 8, 5),
        "energy": np.linspace(-1.6, 0.6, 23),
    },
)
