"""Watkins's Q(lambda) (Sutton and Barto, 2018, section 12.10): Q-learning with traces.

What follows an exploratory action says nothing about the greedy policy, so the traces end there.
"""

from rlrobot.kernels import kernel
from rlrobot.learning.learners.one_step import correction
from rlrobot.learning.learners.td_lambda import TdLambda
from rlrobot.learning.protocol import Transition


class QLambda(TdLambda):
    @kernel
    def update(self, step: Transition) -> None:
        best = self.exploration.best_value(self.table, step.next_cells)
        explores = self.exploration.worth(self.table, step.next_cells, step.next_action) < best
        change = correction(self.table, self.alpha, step, self.gamma * best)
        self.eligibility.mark(step.cells, step.action)
        self.eligibility.credit(self.table.weights, change)
        if explores:
            self.eligibility.cut()
