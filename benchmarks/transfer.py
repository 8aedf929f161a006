"""Log, identify and train, then run on physics that is not ours: carts and a walker in MuJoCo."""

import math
import tempfile
from pathlib import Path

import numpy as np

import rlrobot
from benchmarks._common import header, row
from benchmarks._mujoco import MujocoCart, random_parts, write_log
from benchmarks._mujoco_walker import MujocoWalker
from benchmarks._unlearned import rule_policy
from benchmarks.walk import CONDITIONS, UnlearnedGait

SEEDS = range(7000, 7015)
SECONDS = 60.0
FALLEN_RAD = math.radians(45)
POKE_RAD_S, POKE_EVERY_S = 0.5, 5.0
LARGEST_POKE_RAD_S, HALVINGS = 2.0, 6
POKES, RECOVERY_S = 4, 3.0
GROUNDS, WALKS, WALKED_M = ("Level", "2° up", "3° down", "1 cm steps"), 20, 100
FITTED = ("drag_per_s", "gain_m_s2", "friction_m_s2", "frequency_rad_s", "delay_s")


def survives(controller, cart, seed, seconds, pokes=()):
    """Whether the pole stays up and the cart within its travel. A poke is a time and a size."""
    reading, pokes = cart.reset(seed), list(pokes)
    controller.reset()
    while reading.time_s < seconds:
        if pokes and reading.time_s >= pokes[0][0]:
            cart.poke(pokes.pop(0)[1])
        reading = cart.step(controller.step(reading.sensors))
        position_m, angle_rad = reading.sensors
        if abs(position_m) > cart.parts.travel_m / 2 or abs(angle_rad) > FALLEN_RAD:
            return False
    return True


def largest_poke(controller, cart):
    """By bisection, the largest that is survived in each of a few runs, either way."""
    low, high = 0.0, LARGEST_POKE_RAD_S
    for _ in range(HALVINGS):
        size = (low + high) / 2
        runs = ((run, 1 + RECOVERY_S, [(1, size * (-1) ** run)]) for run in range(POKES))
        is_survived = all(survives(controller, cart, *run) for run in runs)
        low, high = (size, high) if is_survived else (low, size)
    return low


def judge(controller, parts, seed):
    """Whether it lasts undisturbed, and poked; the largest poke; and the load when undisturbed."""
    cart = MujocoCart(parts, controller.period_s)
    calm, load = survives(controller, cart, seed, SECONDS), cart.load
    times = np.arange(POKE_EVERY_S, SECONDS, POKE_EVERY_S)
    sizes = POKE_RAD_S * np.random.default_rng(seed).choice([-1, 1], len(times))
    poked = survives(controller, cart, seed, SECONDS, zip(times, sizes, strict=True))
    return calm, poked, largest_poke(controller, cart), load


def carts(seeds=SEEDS):
    results, errors = {}, []
    for seed in seeds:
        parts = random_parts(seed)
        with tempfile.TemporaryDirectory() as folder:
            log = write_log(parts, Path(folder, "run.csv"))
            rig = rlrobot.identify(log, rig=parts.rough_rig()).rig
        fitted, truth = dict(rig.cart) | dict(rig.pole) | dict(rig.link), parts.truth()
        errors.append([abs(fitted[name] / truth[name] - 1) for name in FITTED])
        controllers = {
            "learned": rlrobot.train("balance", rig=rig, seed=seed).policy.controller(),
            "LQR": rlrobot.lqr(rig),
            "unlearned rule": rule_policy(rig).controller(),
        }
        for name, controller in controllers.items():
            results.setdefault(name, []).append(judge(controller, parts, seed))

    header("Error of the fit", *FITTED)
    row("Median", *(f"{each:.1%}" for each in np.median(errors, axis=0)))
    row("Worst", *(f"{each:.1%}" for each in np.max(errors, axis=0)))
    print()
    poked = f"Poked with {POKE_RAD_S} rad/s every {POKE_EVERY_S:g} s"
    header("Controller", f"Lasts {SECONDS:g} s", poked, "Largest poke (rad/s)", "Load")
    for name, rows in results.items():
        calm, poked, largest, loads = np.transpose(rows)
        row(
            name,
            *(f"{lasted.sum():.0f} of {len(rows)}" for lasted in (calm, poked)),
            f"{np.median(largest):.2f} ({largest.min():.2f})",
            f"{np.median(loads):.2f} ({loads.max():.2f})",
        )
    print("\nThe median cart, and the worst in brackets.")


def walks_far(controller, task, seed):
    """By the task's own rules. A slip is for MuJoCo to play out."""
    walker, rules = MujocoWalker(task), task.rules()
    sensors, foot = walker.reset(seed).sensors, task.sensors.index("foot_m")
    controller.reset()
    rules.begin(sensors)
    while sensors[foot] < WALKED_M:
        command = controller.step(sensors)
        sensors = walker.step(command).sensors
        if rules.judge(sensors, 1, command)[1]:
            return False
    return True


def walkers():
    policy = rlrobot.train("walk", seed=SEEDS[0]).policy
    tasks = [policy.task(**CONDITIONS[ground]) for ground in GROUNDS]
    header(f"Walks {WALKED_M} m", *GROUNDS)
    controllers = {"learned": policy.controller(), "unlearned rule": UnlearnedGait(policy.task())}
    for name, controller in controllers.items():
        counts = (sum(walks_far(controller, task, seed) for seed in range(WALKS)) for task in tasks)
        row(name, *(f"{count} of {WALKS}" for count in counts))


def main():
    carts()
    print()
    walkers()
