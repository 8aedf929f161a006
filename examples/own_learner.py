"""A learner of your own: Q-learning that takes good news more slowly than bad.

rlrobot train cliff --algo own_learner.py:Cautious --set trust=0.8
rlrobot compare balance --algo q-learning --algo own_learner.py:Cautious
"""

import rlrobot


class Cautious(rlrobot.Learner):
    trust: float = 0.5  # A setting.

    @rlrobot.kernel  # Without this line it is plain Python, and gives the same table.
    def update(self, step):
        error = step.reward + self.gamma * self.future(step) - self.value(step.cells, step.action)
        share = self.step_size(step) * (self.trust if error > 0 else 1.0)
        self.add(step.cells, step.action, share * error)
