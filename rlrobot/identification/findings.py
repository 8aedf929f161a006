"""What a robot's identification gives."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from rlrobot.identification.holdout import Prediction
from rlrobot.identification.shooting import Estimate


class Findings(NamedTuple):
    rig: Any  # The robot's settings: the estimates, and the rest as in the rig that was given.
    estimates: dict[str, Estimate]
    undetermined: dict[str, str]  # Why, for each other parameter.
    predictions: dict[str, Prediction | None]  # For each sensor.
    notes: list[str]
    summary: list[str]  # What follows from the estimates, in sentences.
    base_name: str  # Of the rig that gave the rest.
    save: Callable[[Path], None]  # Writes the rig file.
    flaws: dict[str, float | None]  # Of the sensors and drivers. None where the logs cannot tell.

    def undetermined_notes(self) -> Iterator[str]:
        for why in dict.fromkeys(self.undetermined.values()):
            names = ", ".join(name for name, each in self.undetermined.items() if each == why)
            sentence = why[0].upper() + why[1:]
            yield f"Not determined, so as in '{self.base_name}': {names}. {sentence}."
