"""Watkins's Q(lambda) (Sutton and Barto, 2018, section 12.10): Q-learning with traces.

What follows an exploratory action says nothing about the greedy policy, so the traces end there.
"""

from rlrobot.kernels import kernel
from rlrobot.learning.learners.td_lambda import TdLambda
from rlrobot.learning.protocol import Transition


class QLambda(TdLambda):
    @kernel
    def update(self, step: Transition) -> None:
        best = self.exploration.best_value(self.table, step.next_cells)
        explores = self.exploration.worth(self.table, step.next_cells, step.next_action) < best
        self.back_up(step, self.gamma * best)
        if explores:
            self.eligibility.cut()
