"""Q-learning on CartPole-v1 as it is done elsewhere, with `classic`'s boxes, reward and schedules.

python -m benchmarks._peers STEPS SEEDS     runs the JAX peer, and prints JSON
"""

import json
import sys
import time
from bisect import bisect_right

import numpy as np

EDGES = [
    [-0.8, 0.8],
    [-0.5, 0.5],
    np.radians([-6, -1, 0, 1, 6]).tolist(),
    np.radians([-50, 50]).tolist(),
]
BOXES, GAMMA = 162, 0.99


def schedules(step, steps):
    """Alpha and epsilon."""
    left = (1 - step / steps) ** 3
    return 0.002 + 0.198 * left, 0.1 * left


def gymnasium_loop(steps, seed=0):
    """CPU seconds, and the last episodes' mean length. Boxes are found by `bisect`, which is faster
    than `np.digitize`, and random numbers are drawn ahead."""
    import gymnasium

    def box(observation):
        cell = 0
        for edges, value in zip(EDGES, observation.tolist(), strict=True):
            cell = cell * (len(edges) + 1) + bisect_right(edges, value)
        return cell

    environment, table, ends = gymnasium.make("CartPole-v1"), np.zeros((BOXES, 2)), [0]
    started = time.process_time()
    draws = np.random.default_rng(seed).random(steps).tolist()
    cell = box(environment.reset(seed=seed)[0])
    for step, draw in enumerate(draws):
        alpha, epsilon = schedules(step, steps)
        action = int(draw < epsilon / 2 if draw < epsilon else table[cell].argmax())
        observation, _, fell, out_of_time, _ = environment.step(action)
        next_cell = box(observation)
        target = -1.0 if fell else GAMMA * table[next_cell].max()
        table[cell, action] += alpha * (target - table[cell, action])
        cell = next_cell
        if fell or out_of_time:
            cell = box(environment.reset()[0])
            ends.append(step)
    return {"seconds": time.process_time() - started, "late_length": np.diff(ends)[-20:].mean()}


def jax_sweep(steps, seeds):
    """CPU seconds once compiled, and the episodes' mean length in the last tenth. All float32."""
    import gymnax
    import jax
    import jax.numpy as jnp

    environment, parameters = gymnax.make("CartPole-v1")

    def box(observation):
        cell = 0
        for axis, edges in enumerate(EDGES):
            cell = cell * (len(edges) + 1) + sum(observation[axis] >= edge for edge in edges)
        return cell

    def advance(carried, step):
        table, state, cell, key, late_ends = carried
        key, for_choice, for_world = jax.random.split(key, 3)
        alpha, epsilon = schedules(step, steps)
        draw = jax.random.uniform(for_choice)
        action = jnp.where(draw < epsilon, draw < epsilon / 2, table[cell, 1] > table[cell, 0])
        action = action.astype(int)
        observation, state, _, fell, out_of_time, info = environment.step(
            for_world, state, action, parameters
        )
        target = jnp.where(fell, -1.0, GAMMA * table[box(info["final_observation"])].max())
        table = table.at[cell, action].add(alpha * (target - table[cell, action]))
        late_ends += (fell | out_of_time) & (step >= 0.9 * steps)
        return (table, state, box(observation), key, late_ends), None

    def learn(key):
        key, for_start = jax.random.split(key)
        observation, state = environment.reset(for_start, parameters)
        start = jnp.zeros((BOXES, 2)), state, box(observation), key, 0
        (table, *_, late_ends), _ = jax.lax.scan(advance, start, jnp.arange(steps))
        return table, late_ends

    keys = jax.random.split(jax.random.key(0), seeds)
    sweep = jax.jit(jax.vmap(learn)).lower(keys).compile()
    started = time.process_time()
    _, late_ends = jax.block_until_ready(sweep(keys))
    return {
        "seconds": time.process_time() - started,
        "late_length": 0.1 * steps * seeds / int(late_ends.sum()),
    }


if __name__ == "__main__":
    print(json.dumps(jax_sweep(*map(int, sys.argv[1:]))))
