"""How often a trained policy balances through the real firmware, with flaws it never met."""

import tempfile
from pathlib import Path

import rlrobot
from benchmarks._common import BUNDLED_RIGS, header, row
from benchmarks._emulated import witness

# The keys, the runs on each rig, and their length.
FLAWS = [
    ("backlash_m=0.0005&belt_hz=25&pivot_deg=1", 10, 60),
    ("late_s=0.5", 5, 10),
    ("zero_deg=1", 5, 20),
    ("corrupt=0.001&split=0.2&jitter_s=0.004", 5, 20),
    ("stall=0.005&stall_s=0.06", 5, 20),  # With a tick, a longer one nears the 100 ms of a fault.
]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        policies = {
            rig: rlrobot.train("balance", rig=rig, out=Path(folder, f"{rig}.npz")).policy
            for rig in BUNDLED_RIGS
        }
    header("Keys", "Length", *BUNDLED_RIGS, "Second attempts", "Faults")
    for keys, runs, seconds in FLAWS:
        balanced, retried, faults = [], 0, 0
        for rig, policy in policies.items():
            kept = 0
            for seed in range(runs):
                seen = witness(policy, f"emu://?rig={rig}&seed={seed}&{keys}", seconds=seconds)
                kept += seen.stayed_up
                retried += seen.run.attempts > 1
                faults += seen.run.outcome == "fault"
            balanced.append(f"{kept} of {runs}")
        row(f"`{keys}`", f"{seconds} s", *balanced, retried, faults)
