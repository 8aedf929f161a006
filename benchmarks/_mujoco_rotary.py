"""The QUBE-Servo 2 and the EDUKIT as bodies in MuJoCo. They share no physics with the package."""

import math
from collections import deque

import mujoco
import numpy as np

STEP_S = 0.0005
DELAY_STEPS = 12
STIFF_KG_M2 = 100.0  # Behind so much inertia, an arm keeps step whatever the pole does.

XML = """<mujoco><option timestep="{step}" integrator="RK4" gravity="0 0 -9.81"/>
<default><geom contype="0" conaffinity="0"/></default><worldbody><body>
  <joint axis="0 0 1" armature="{armature}" damping="{back_emf}"/>
  <geom type="cylinder" fromto="0 0 0 {arm} 0 0" size="0.002" mass="0.095"/>
  <body pos="{arm} 0 0"><joint axis="-1 0 0" damping="{damping}"/>
    <geom type="cylinder" fromto="0 0 0 0 0 {rod}" size="0.002" mass="0.024"/>
</body></body></worldbody></mujoco>"""


class Furuta:
    def __init__(self, arm, rod, damping_per_s, counts, armature=0.0, back_emf=0.0):
        damping = damping_per_s * 0.024 * rod**2 / 3
        sizes = {"arm": arm, "rod": rod, "armature": armature, "back_emf": back_emf}
        self.model = mujoco.MjModel.from_xml_string(
            XML.format(step=STEP_S, damping=damping, **sizes)
        )
        self.data, self.count_rad = mujoco.MjData(self.model), math.tau / np.array(counts)

    def place(self, angle_rad):
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos[1] = angle_rad
        self.waiting = deque([0.0] * DELAY_STEPS)

    def drive(self, command, seconds, delayed=True):
        for _ in range(round(seconds / STEP_S)):
            self.waiting.append(command)
            late = self.waiting.popleft()
            self.data.qfrc_applied[0] = self.torque(late if delayed else command)
            mujoco.mj_step(self.model, self.data)

    def sensors(self):
        arm_rad, angle_rad = np.round(self.data.qpos / self.count_rad) * self.count_rad
        return arm_rad, math.remainder(angle_rad, math.tau)


class Qube(Furuta):
    def __init__(self):
        super().__init__(0.085, 0.129, 0.1, (2048, 2048), back_emf=0.042**2 / 8.4)

    def torque(self, duty):
        return 0.042 * 3 * duty / 8.4


class Edukit(Furuta):
    def __init__(self):
        super().__init__(0.1145, 1.5 * 9.81 / 7.35**2, 0.256, (3200, 2400), armature=STIFF_KG_M2)

    def torque(self, share):
        speed = self.data.qvel[0]
        return STIFF_KG_M2 * (np.clip(speed + 60 * share * STEP_S, -10, 10) - speed) / STEP_S


MODELS = {"qube": Qube, "edukit": Edukit}
