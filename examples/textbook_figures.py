"""Four figures of Sutton and Barto (2018). Run: python examples/textbook_figures.py [FOLDER]"""

import sys
from pathlib import Path

import rlrobot

RANDOM_WALK = {
    "map": "L.........S.........R",
    "cells": {"L": {"exit": True, "reward": -1}, "R": {"exit": True, "reward": 1}},
    "step_reward": 0,
    "episode_steps": 100_000,
}
WINDY = {
    "map": ["." * 10] * 3 + ["S......G.."] + ["." * 10] * 3,
    "wind": [0, 0, 0, 1, 1, 1, 2, 2, 1, 0],
}
MAZE = {
    "map": """
        . . . . . . . # G
        . . # . . . . # .
        S . # . . . . # .
        . . # . . . . . .
        . . . . . # . . .
        . . . . . . . . .
    """,
    "cells": {"G": {"exit": True, "reward": 1}},
    "step_reward": 0,
    "gamma": 0.95,
}


def random_walk():
    """Figure 12.6: TD(lambda) on 19 states. Its error is a mean over the first 10 episodes."""
    grid = {
        "lambda": [0, 0.4, 0.8, 0.9, 0.95, 1],
        "alpha": [0, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1],
    }
    learning = {"policy": "random", "traces": "accumulating", "episodes": 10}
    result = rlrobot.compare("world", "td-lambda", grid=grid, seeds=20, **learning, **RANDOM_WALK)
    figure = result.plot("training_rms_error", against="alpha")
    figure.axes[0].set(ylim=(0.2, 0.56), title="Random walk")
    figure.axes[0].legend(loc="lower right", fontsize="small", ncols=2, frameon=False)
    return result, figure


def windy_gridworld():
    """Example 6.5: the slope steepens as SARSA finds shorter ways to the goal."""
    result = rlrobot.compare("world", "sarsa", alpha=0.5, epsilon=0.1, steps=8000, **WINDY)
    figure = result.plot("episodes", against="steps")
    figure.axes[0].set(title="Windy gridworld")
    return result, figure


def cliff():
    """Example 6.6: Q-learning finds the best path, and falls off it while it explores."""
    learning = {"alpha": 0.5, "epsilon": 0.1, "episodes": 500}
    result = rlrobot.compare("cliff", ["sarsa", "q-learning"], seeds=100, **learning)
    figure = result.plot("training_reward", against="episodes")
    figure.axes[0].set(ylim=(-100, 0), title="Cliff walking")
    return result, figure


def dyna_maze():
    """Figure 8.2: planning spreads what one episode found. The first is the same for all."""
    learning = {"alpha": 0.1, "epsilon": 0.1, "episodes": 50}
    grid = {"planning_steps": [0, 5, 50]}
    result = rlrobot.compare("world", "dyna-q", grid=grid, seeds=30, **learning, **MAZE)
    figure = result.plot("training_steps", against="episodes")
    figure.axes[0].set(xlim=(2, 50), ylim=(0, 850), title="Dyna maze")
    return result, figure


if __name__ == "__main__":
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else "figures")
    folder.mkdir(exist_ok=True)
    for experiment in (random_walk, windy_gridworld, cliff, dyna_maze):
        experiment()[1].savefig(path := folder / f"{experiment.__name__}.png")
        print(f"Wrote {path}.")
