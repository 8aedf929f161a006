"""Carts built from parts in MuJoCo. They share no physics with the package.

Each has what the package's model leaves out: a winding with inductance, a supply that sags,
stiction, and a springy belt between the cart and the motor, whose encoder gives the position.
"""

import math
from collections import deque
from dataclasses import dataclass, replace

import mujoco
import numpy as np

from rlrobot import Channel, Device, DeviceSpec, Reading, Rig, load_rig
from rlrobot.robots.pendulum.identification.excitation import Excitation

GRAVITY_M_S2 = 9.81
STEP_S = 0.0005
BUMPER_M = 0.05  # Beyond the travel.
STRIBECK_M_S = 0.005  # Stiction has faded to sliding friction at about this speed.
HAND_RAD, HAND_RAD_S = math.radians(1), 0.05  # How well a hand lets go of the pole.
MOTOR, CART, POLE = range(3)  # The joints. The motor's is in metres of belt.

# Each flaw is a range for one of the `Parts`.
FLAWS = {
    "pivot friction": ("pivot_friction_deg", 0.3, 1.5),
    "position scale": ("position_scale", 1.1, 1.25),  # Or its inverse.
    "dead band": ("compensation", 1.2, 1.8),
    "out of true": ("eccentricity_deg", 0.5, 1.0),
    "backlash": ("backlash_m", 0.0003, 0.001),
    "rounding": ("resolution", 0.001, 0.001),
    "uneven time": ("jitter", 0.1, 0.4),
}


@dataclass(frozen=True)
class Parts:
    supply_v: float
    supply_ohm: float
    winding_ohm: float
    winding_h: float
    torque_n_m_a: float  # This and the next two are at the motor's own shaft.
    rotor_kg_m2: float
    gearbox_friction_n_m: float
    gear_ratio: float
    pulley_m: float  # Its radius.
    belt_n_m: float
    belt_n_s_m: float
    cart_kg: float
    rail_friction_n: float
    rail_n_s_m: float
    stiction: float  # Friction at rest, over friction when sliding.
    travel_m: float
    rod_m: float
    rod_kg: float
    bob_kg: float
    pivot_n_m_s: float
    motor_counts: int  # A turn.
    pole_counts: int
    delay_s: float
    # Flaws, which a sound cart does not have.
    pivot_friction_deg: float = 0.0  # How far from plumb the pivot can hold the pole.
    position_scale: float = 1.0  # Read, over true.
    compensation: float = 0.0  # The driver adds this many dead bands to any duty but 0.
    eccentricity_deg: float = 0.0  # The angle's error goes once round with the pole,
    eccentricity_phase_rad: float = 0.0  # from this phase.
    backlash_m: float = 0.0
    resolution: float = 0.0  # Of a log's numbers.
    jitter: float = 0.0  # A period is off by up to this share.

    @property
    def turning_rad_m(self):
        """How far the motor turns for a metre of belt."""
        return self.gear_ratio / self.pulley_m

    @property
    def force_n_a(self):
        """Also the back EMF, in volts for 1 m/s."""
        return self.torque_n_m_a * self.turning_rad_m

    @property
    def rotor_kg(self):
        return self.rotor_kg_m2 * self.turning_rad_m**2

    @property
    def gearbox_friction_n(self):
        return self.gearbox_friction_n_m * self.turning_rad_m

    @property
    def counts_per_m(self):
        return self.motor_counts * self.turning_rad_m / math.tau

    @property
    def pole_kg_m(self):
        return (self.rod_kg / 2 + self.bob_kg) * self.rod_m

    def truth(self):
        """A rig's parameters, for a rigid belt, a stiff supply and sliding friction.

        The winding's time constant counts as delay.
        """
        moving_kg = self.rotor_kg + self.cart_kg + self.rod_kg + self.bob_kg
        pole_kg_m2 = (self.rod_kg / 3 + self.bob_kg) * self.rod_m**2
        return {
            "drag_per_s": (self.force_n_a**2 / self.winding_ohm + self.rail_n_s_m) / moving_kg,
            "gain_m_s2": self.force_n_a * self.supply_v / self.winding_ohm / moving_kg,
            "friction_m_s2": (self.gearbox_friction_n + self.rail_friction_n) / moving_kg,
            "bias_m_s2": 0.0,
            "frequency_rad_s": math.sqrt(self.pole_kg_m * GRAVITY_M_S2 / pole_kg_m2),
            "damping_per_s": self.pivot_n_m_s / pole_kg_m2,
            "coupling_m": self.pole_kg_m / moving_kg,
            "friction_deg": self.pivot_friction_deg,
            "delay_s": self.delay_s + self.winding_h / self.winding_ohm,
            "position_scale": self.position_scale,
        }

    def rough_rig(self):
        """What its owner knows at first: the travel and the encoders. The rest is a guess."""
        tables = load_rig("reference").model_dump(exclude_unset=True)
        tables["cart"] |= {"travel_m": self.travel_m, "counts_per_m": self.counts_per_m}
        tables["cart"] |= {"max_load": None}
        tables["pole"] |= {"counts_per_rev": self.pole_counts}
        return Rig.checked(tables | {"name": "rough"}, "the parts")

    def true_rig(self):
        tables, truth = self.rough_rig().model_dump(), self.truth()
        for table in ("cart", "pole", "link"):
            tables[table] |= {name: truth[name] for name in tables[table].keys() & truth}
        return Rig.checked(tables | {"name": "true"}, "the parts")


def random_parts(seed, flaws=()):
    """A 12 V gearmotor, a toothed belt and a rod, with the `FLAWS` that are named."""
    random = np.random.default_rng(seed)
    within = random.uniform
    winding_ohm = within(2.0, 3.0)
    parts = Parts(
        supply_v=within(11.5, 12.5),
        supply_ohm=within(0.1, 0.5),
        winding_ohm=winding_ohm,
        winding_h=winding_ohm * within(0.0005, 0.0015),
        torque_n_m_a=within(0.010, 0.013),
        rotor_kg_m2=within(1.5e-6, 3e-6),
        gearbox_friction_n_m=within(0.002, 0.004),
        gear_ratio=within(15, 22),
        pulley_m=int(random.choice([36, 40, 48])) * 0.002 / math.tau,
        belt_n_m=within(5e3, 3e4),
        belt_n_s_m=within(5, 15),
        cart_kg=within(0.2, 0.6),
        rail_friction_n=within(0.3, 1.5),
        rail_n_s_m=within(0.5, 3),
        stiction=within(1.2, 1.6),
        travel_m=within(0.5, 0.9),
        rod_m=within(0.3, 0.6),
        rod_kg=within(0.04, 0.12),
        bob_kg=within(0.001, 0.04),
        pivot_n_m_s=within(1e-4, 4e-4),
        motor_counts=int(random.choice([44, 64])),
        pole_counts=int(random.choice([1440, 2400, 4096])),
        delay_s=round(within(0.003, 0.012) / STEP_S) * STEP_S,
        eccentricity_phase_rad=within(0, math.tau),
    )
    sizes = {name: within(low, high) for name, low, high in FLAWS.values()}
    sizes["position_scale"] **= int(random.choice([-1, 1]))
    return replace(parts, **{FLAWS[flaw][0]: sizes[FLAWS[flaw][0]] for flaw in flaws})


def _model(parts):
    """MuJoCo's dry friction creeps unless its constraint is made as hard as this."""
    reach_m, rod_m = parts.travel_m / 2 + BUMPER_M, parts.rod_m
    rod_kg_m2 = parts.rod_kg * rod_m**2 / 12
    holding_n_m = parts.pole_kg_m * GRAVITY_M_S2 * math.sin(math.radians(parts.pivot_friction_deg))
    point = 'diaginertia="1e-9 1e-9 1e-9"'
    return mujoco.MjModel.from_xml_string(f"""
    <mujoco>
      <option timestep="{STEP_S}" gravity="0 0 {-GRAVITY_M_S2}" integrator="implicitfast"/>
      <default>
        <joint solreffriction="{2 * STEP_S} 1" solimpfriction="0.9999 0.9999 0.001"/>
      </default>
      <worldbody>
        <body>
          <joint name="motor" type="slide" axis="1 0 0" frictionloss="{parts.gearbox_friction_n}"/>
          <inertial pos="0 0 0" mass="{parts.rotor_kg}" {point}/>
        </body>
        <body>
          <joint name="cart" type="slide" axis="1 0 0" range="{-reach_m} {reach_m}"
                 solreflimit="0.002 1" damping="{parts.rail_n_s_m}"
                 frictionloss="{parts.rail_friction_n}"/>
          <inertial pos="0 0 0" mass="{parts.cart_kg}" {point}/>
          <body>
            <joint axis="0 1 0" damping="{parts.pivot_n_m_s}" frictionloss="{holding_n_m}"/>
            <inertial pos="0 0 {rod_m / 2}" mass="{parts.rod_kg}"
                      diaginertia="{rod_kg_m2} {rod_kg_m2} 1e-9"/>
            <body pos="0 0 {rod_m}"><inertial pos="0 0 0" mass="{parts.bob_kg}" {point}/></body>
          </body>
        </body>
      </worldbody>
      <tendon>
        <fixed stiffness="{parts.belt_n_m}" damping="{parts.belt_n_s_m}"
               springlength="{-parts.backlash_m / 2} {parts.backlash_m / 2}">
          <joint joint="motor" coef="1"/>
          <joint joint="cart" coef="-1"/>
        </fixed>
      </tendon>
    </mujoco>""")


class MujocoCart(Device):
    """It starts mid-rail, with the pole at `angle_rad` or, with None, let go upright by a hand."""

    is_physical = False
    is_seeded = True

    def __init__(self, parts, period_s, angle_rad=None):
        self.parts, self.angle_rad = parts, angle_rad
        sensors = Channel("position_m", "m"), Channel("angle_rad", "rad", -math.pi, math.pi)
        self.spec = DeviceSpec("cart", sensors, (Channel("duty", "", -1.0, 1.0),), period_s)
        self.model = _model(parts)
        self.data = mujoco.MjData(self.model)
        self._random = np.random.default_rng(0)
        truth = parts.truth()
        self._boost = parts.compensation * truth["friction_m_s2"] / truth["gain_m_s2"]

    def reset(self, seed=None):
        if seed is not None:
            self._random = np.random.default_rng(seed)
        mujoco.mj_resetData(self.model, self.data)
        if self.angle_rad is None:
            self.data.qpos[POLE] = self._random.uniform(-HAND_RAD, HAND_RAD)
            self.data.qvel[POLE] = self._random.uniform(-HAND_RAD_S, HAND_RAD_S)
        else:
            self.data.qpos[POLE] = self.angle_rad
        self._current_a = self._heat_a2_s = 0.0
        self.stop()
        return self._reading((0.0,))

    def step(self, command):
        applied = self.spec.limited(command)
        duty = applied[0] and math.copysign(min(abs(applied[0]) + self._boost, 1), applied[0])
        period_s = self.spec.period_s * (1 + self.parts.jitter * self._random.uniform(-1, 1))
        self._drive(duty, round(period_s / STEP_S))
        return self._reading(applied)

    def stop(self):
        self._on_the_way = deque([0.0] * round(self.parts.delay_s / STEP_S))

    def poke(self, rad_s):
        self.data.qvel[POLE] += rad_s

    @property
    def load(self):
        """The RMS current since the reset, as a share of stall current."""
        stall_a = self.parts.supply_v / self.parts.winding_ohm
        return math.sqrt(self._heat_a2_s / self.data.time) / stall_a

    def _drive(self, asked, steps):
        """The bridge shorts the winding between pulses, so the supply gives duty x current."""
        parts, model, data, waiting = self.parts, self.model, self.data, self._on_the_way
        speeds, forces, frictions = data.qvel, data.qfrc_applied, model.dof_frictionloss
        force_n_a, current_a = parts.force_n_a, self._current_a
        sliding = (MOTOR, parts.gearbox_friction_n), (CART, parts.rail_friction_n)
        for _ in range(steps):
            waiting.append(asked)
            duty = waiting.popleft()
            ohm = parts.winding_ohm + parts.supply_ohm * duty**2
            settled_a = (duty * parts.supply_v - force_n_a * speeds.item(MOTOR)) / ohm
            spans = STEP_S * ohm / parts.winding_h
            change_a = (settled_a - current_a) * -math.expm1(-spans)
            mean_a, current_a = settled_a - change_a / spans, current_a + change_a
            forces[MOTOR] = force_n_a * mean_a
            self._heat_a2_s += mean_a**2 * STEP_S
            for joint, friction_n in sliding:
                resting = math.exp(-((speeds.item(joint) / STRIBECK_M_S) ** 2))
                frictions[joint] = friction_n * (1 + (parts.stiction - 1) * resting)
            mujoco.mj_step(model, data)
        self._current_a = current_a

    def _reading(self, applied):
        """The angle's zero is set with the pole hanging, so its error is 0 there."""
        parts, (belt_m, _, angle) = self.parts, self.data.qpos.tolist()
        phase = parts.eccentricity_phase_rad
        angle += math.radians(parts.eccentricity_deg) * (math.sin(angle + phase) + math.sin(phase))
        count_rad = math.tau / parts.pole_counts
        sensors = (
            round(belt_m * parts.counts_per_m) / parts.counts_per_m * parts.position_scale,
            math.remainder(round(angle / count_rad) * count_rad, math.tau),
        )
        return Reading(round(self.data.time, 6), sensors, applied)


def write_log(parts, path, seconds=8.0, *, duty=None, angle_rad=math.pi, period_s=0.01, seed=0):
    """Write a CSV, whose rows have a reading and the duty that answered it.

    `duty(time_s, position_m, angle_rad)` drives the cart: by default, as `rlrobot record` does.
    """
    signal = Excitation(parts.rough_rig(), 0.6, math.radians(35))
    duty = duty or (lambda _, *sensors: signal.step(sensors)[0])
    cart = MujocoCart(parts, period_s, angle_rad)
    reading, rows = cart.reset(seed), []
    while reading.time_s <= seconds:
        rows.append((reading.time_s, *reading.sensors, duty(reading.time_s, *reading.sensors)))
        reading = cart.step(rows[-1][-1:])
    table = np.array(rows)
    if parts.resolution:
        table = np.round(table / parts.resolution) * parts.resolution
    np.savetxt(path, table, "%.10g", ",", header="time_s,position_m,angle_rad,duty", comments="")
    return path
