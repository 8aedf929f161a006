"""A controller of your own: a PD loop on the pole, inside one on the cart.

rlrobot eval own_controller.py:Pd
rlrobot deploy own_controller.py:Pd --port emu:// --seconds 10
"""


class Pd:
    period_s = 0.02

    def __init__(self, angle_gains=(9.0, 1.3), position_gains=(1.5, 2.6)):
        self.gains = (*position_gains, *angle_gains)
        self.reset()

    def reset(self):
        self.before = None

    def step(self, sensors, ticks=1):
        (position, angle), seconds = sensors, ticks * self.period_s
        last_position, last_angle = self.before or sensors
        self.before = sensors
        speed, rate = (position - last_position) / seconds, (angle - last_angle) / seconds
        a, b, c, d = self.gains
        return (a * position + b * speed + c * angle + d * rate,)
