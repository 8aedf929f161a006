"""Learns the tables that a task of several stages builds on."""

from dataclasses import replace

from rlrobot.errors import BadInput
from rlrobot.learning.player import Stage
from rlrobot.policy import Policy
from rlrobot.training.experiment import Experiment
from rlrobot.monitor import Monitor
from rlrobot.workflows.session import Session


def with_subtasks_learned(
    experiment: Experiment, resumed: Policy | None = None, monitor: Monitor | None = None
) -> Experiment:
    """Subtasks take the experiment's learner and seed, and otherwise their own defaults."""
    task, settings = experiment.task, experiment.settings
    if not (subtasks := task.subtasks()):
        return experiment
    if resumed:
        if task.options != resumed.task().options:
            raise BadInput(
                f"Cannot resume {task.name} on another rig. Train anew without --resume."
            )
        return replace(experiment, task=task.building_on(resumed.stages[1:]))

    stages: list[Stage] = []
    for number, subtask in enumerate(subtasks, start=1):
        if monitor:
            monitor.note(f"Learning to {subtask.name} first ({number} of {len(subtasks)}).")
        part = Experiment.of(subtask, {"algo": settings.algo, "seed": settings.seed})
        steps = min(part.settings.steps, settings.steps)
        session = Session(part.with_settings(steps=steps))
        session.learn(steps)
        stages += session.best.stages
    return replace(experiment, task=task.building_on(tuple(stages)))
