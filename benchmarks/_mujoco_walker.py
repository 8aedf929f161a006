"""A walker in MuJoCo, which shares no physics with the package.

It stands free on soft contacts. Its legs have inertia of their own, its feet have mass and can tip
or slide, and its rates are differences of its encoders' counts. As in the package's model, the
swinging foot passes through the ground until it comes down on its tread, ahead of the other.
"""

import math
from collections import deque

import mujoco
import numpy as np

from rlrobot import Device, Reading

GRAVITY_M_S2 = 9.81
STEP_S = 0.002
RATE_STEPS = 10  # Between the two readings of a rate.
FOOT_KG, SOLE_M = 0.05, 0.01
LEG_GYRATION_M = 0.05
LEVELLING_N_M_RAD, LEVELLING_N_M_S = 10.0, 0.2  # Holds the swinging foot along the ground.
AHEAD_M = 0.1
LANDING_M = 0.001  # About as far as a foot comes down in a step of the simulation.
OUT_OF_REACH_M = -1000.0
X, Z = 0, 1  # The hip's joints. Each side then has a leg's and an ankle's.
LEGS, ANKLES = (2, 4), (3, 5)


def _model(walker, random):
    """Gravity tilts, in place of the ground. Each foot has a floor of its own, for its tread."""
    body, foot, slope = walker.body, walker.foot, math.radians(walker.ground.slope_deg)
    hip_kg, leg_kg = np.multiply(
        [body.hip_mass_kg, body.leg_mass_kg], random.uniform(0.95, 1.05, 2)
    )
    floors = legs = ""
    for side in (1, 2):
        touch = f'contype="{side}" conaffinity="{side}"'
        floors += f'<body mocap="true"><geom type="plane" size="0 0 1" {touch}/></body>'
        legs += f"""
        <body>
          <joint axis="0 1 0"/>
          <inertial pos="0 0 {-body.leg_centre_m}" mass="{leg_kg}"
                    diaginertia="{f"{leg_kg * LEG_GYRATION_M**2} " * 2} 1e-9"/>
          <body pos="0 0 {-body.leg_m}">
            <joint axis="0 1 0" armature="0.002"/>
            <geom size="{SOLE_M}" pos="{-foot.heel_m} 0 0" mass="{FOOT_KG / 2}" {touch}/>
            <geom size="{SOLE_M}" pos="{foot.toe_m} 0 0" mass="{FOOT_KG / 2}" {touch}/>
          </body>
        </body>"""
    return mujoco.MjModel.from_xml_string(f"""
    <mujoco>
      <option timestep="{STEP_S}" cone="elliptic"
              gravity="{GRAVITY_M_S2 * math.sin(slope)} 0 {-GRAVITY_M_S2 * math.cos(slope)}"/>
      <default>
        <geom friction="{walker.ground.friction}" solref="0.005 1" solimp="0.99 0.999 0.001"/>
      </default>
      <worldbody>
        {floors}
        <body>
          <joint type="slide" axis="1 0 0"/>
          <joint type="slide" axis="0 0 1"/>
          <inertial pos="0 0 0" mass="{hip_kg}" diaginertia="1e-9 1e-9 1e-9"/>
          {legs}
        </body>
      </worldbody>
    </mujoco>""")


class MujocoWalker(Device):
    """The walker of a `walk` task, on its ground. Feet and starts suit legs of about 1 m."""

    is_physical = False
    is_seeded = True

    def __init__(self, task):
        self.spec, self.walker = task.spec, task.walker
        self._random = np.random.default_rng(0)

    def reset(self, seed=None):
        if seed is not None:
            self._random = np.random.default_rng(seed)
        self.model = _model(self.walker, self._random)
        self.data = data = mujoco.MjData(self.model)
        leg_m, within = self.walker.body.leg_m, self._random.uniform
        half, rate, swing_rate = within(0.15, 0.25), within(0.9, 1.2), within(0, 0.6)
        ahead_m, up_m = -leg_m * math.sin(half), leg_m * math.cos(half)
        data.qpos[:] = ahead_m, up_m, -half, half, half, -half
        data.qvel[:] = up_m * rate, -ahead_m * rate, rate, -rate, swing_rate, -swing_rate
        data.mocap_pos[:, 2] = -SOLE_M, OUT_OF_REACH_M
        self._standing, self._steps, self._tread_m, self._is_above = 0, 0, 0.0, False
        self._legs = deque(
            [
                (-half - back * STEP_S * rate, half - back * STEP_S * swing_rate)
                for back in range(RATE_STEPS, -1, -1)
            ],
            maxlen=RATE_STEPS + 1,
        )
        self.stop()
        return self._reading((0.0, 0.0))

    def step(self, command):
        applied = self.spec.limited(command)
        for _ in range(round(self.spec.period_s / STEP_S)):
            self._on_the_way.append(applied)
            self._drive(*self._on_the_way.popleft())
            self._watch_the_swinging_foot()
        return self._reading(applied)

    def stop(self):
        self._on_the_way = deque([(0.0, 0.0)] * round(self.walker.sensors.delay_s / STEP_S))

    def _drive(self, hip_n_m, ankle_n_m):
        data, stands, swings = self.data, self._standing, 1 - self._standing
        at, speeds, torques = data.qpos.tolist(), data.qvel.tolist(), data.qfrc_applied
        tilt, turning = (each[LEGS[swings]] + each[ANKLES[swings]] for each in (at, speeds))
        torques[LEGS[stands]], torques[ANKLES[stands]] = hip_n_m, -ankle_n_m
        torques[LEGS[swings]] = -hip_n_m
        torques[ANKLES[swings]] = -LEVELLING_N_M_RAD * tilt - LEVELLING_N_M_S * turning
        mujoco.mj_step(self.model, data)
        self._legs.append([data.qpos.item(leg) for leg in LEGS])

    def _watch_the_swinging_foot(self):
        floors, stands, swings = self.data.mocap_pos, self._standing, 1 - self._standing
        along_m, up_m = self._foot_m(swings)
        is_ahead = along_m > self._foot_m(stands)[0] + AHEAD_M
        was_above, self._is_above = self._is_above, up_m > self._tread_m + LANDING_M
        if is_ahead and was_above and not self._is_above:
            floors[swings, 2], floors[stands, 2] = self._tread_m - SOLE_M, OUT_OF_REACH_M
            self._standing, self._steps = swings, self._steps + 1
            self._tread_m += self.walker.ground.roughness_m * self._random.choice([-1, 1])

    def _foot_m(self, side):
        at, leg_m = self.data.qpos.tolist(), self.walker.body.leg_m
        return at[X] - leg_m * math.sin(at[LEGS[side]]), at[Z] - leg_m * math.cos(at[LEGS[side]])

    def _reading(self, applied):
        sensors, stands = self.walker.sensors, self._standing
        angles = np.array([self._legs[0], self._legs[-1]])[:, [stands, 1 - stands]]
        angles += math.radians(self.walker.ground.slope_deg)
        angles += self._random.uniform(-sensors.noise_rad, sensors.noise_rad, angles.shape)
        count_rad = math.tau / sensors.counts_per_rev
        before, now = np.round(angles / count_rad) * count_rad
        rates = (now - before) / (RATE_STEPS * STEP_S)
        readings = *now, *rates, self._foot_m(stands)[0], self._steps, 0.0
        return Reading(round(self.data.time, 6), tuple(map(float, readings)), applied)
