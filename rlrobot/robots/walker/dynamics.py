"""The compass gait: two stiff legs and three point masses. With stance angle a and swing angle b:

    I a'' - K cos(a - b) b'' = K sin(a - b) b'^2 + P g sin(a) + hip + ankle + push leg cos(a)
    J b'' - K cos(a - b) a'' = -K sin(a - b) a'^2 - Q g sin(b) - hip

An angle is 0 for a vertical leg, and positive with the hip ahead of that leg's foot.
The swinging foot lands when it crosses the ground downward, ahead of the other; elsewhere it is
taken to be lifted clear. The strike is plastic and instant, and the legs change places.
On rough ground, each footfall is a step above or below the last, with its tread along the slope.
The standing foot is flat and massless, so the ankle has only the torque that keeps it flat.
"""

import math
from typing import NamedTuple

from rlrobot.kernels import kernel
from rlrobot.robots import GRAVITY_M_S2
from rlrobot.robots.walker.parameters import Walker

LONGEST_STEP_RAD = 0.15  # Of the swinging leg's oscillation, and of its turning.
STRIKE_TOLERANCE_RAD = 1e-11
AHEAD_RAD = 1e-4  # Legs that are closer than this are side by side.
RAMP_LEGS = 0.3  # On rough ground, the next tread is reached this far ahead of the standing foot.
# The classical Runge-Kutta method: each slope's weight, and how far along it the next is taken.
RUNGE_KUTTA = ((1 / 6, 0.5), (1 / 3, 0.5), (1 / 3, 1.0), (1 / 6, 0.0))


class Variant(NamedTuple):
    """What may differ from one episode to the next."""

    hip_mass_kg: float
    leg_mass_kg: float
    leg_centre_m: float
    slope_rad: float
    roughness_m: float

    @classmethod
    def of(cls, walker: Walker) -> "Variant":
        body, ground = walker.body, walker.ground
        terrain = math.radians(ground.slope_deg), ground.roughness_m
        return cls(body.hip_mass_kg, body.leg_mass_kg, body.leg_centre_m, *terrain)


class Frame(NamedTuple):
    """What does not."""

    leg_m: float
    heel_m: float
    toe_m: float
    friction: float
    hip_n_m: float
    ankle_n_m: float

    @classmethod
    def of(cls, walker: Walker) -> "Frame":
        foot, motors = walker.foot, walker.motors
        torques = motors.hip_n_m, motors.ankle_n_m
        return cls(walker.body.leg_m, foot.heel_m, foot.toe_m, walker.ground.friction, *torques)


class CompassGait(NamedTuple):
    mass_kg: float
    leg_m: float
    stance_inertia: float  # I
    swing_inertia: float  # J
    stance_moment: float  # P
    swing_moment: float  # Q, and K is Q leg.
    heel_m: float
    toe_m: float
    friction: float
    slope_rad: float
    roughness_m: float
    sin_slope: float
    cos_slope: float
    frequency_rad_s: float  # Of the fastest oscillation.


class Drive(NamedTuple):
    """Positive swings the free leg forward, leans the standing leg forward, shoves the hip on."""

    hip_n_m: float
    ankle_n_m: float
    push_n: float


class State(NamedTuple):
    stance_rad: float
    swing_rad: float
    stance_rate_rad_s: float
    swing_rate_rad_s: float
    foot_m: float = 0.0  # Where the standing foot is, along the ground.
    steps: float = 0.0
    slipped: float = 0.0  # 1 once the ground could not hold it. The model ends there.
    work_j: float = 0.0  # What the motors have put in. Braking gives nothing back.


class _Motion(NamedTuple):
    """What is integrated. Sines and cosines are too, which is far quicker than computing them."""

    stance: float
    swing: float
    stance_rate: float
    swing_rate: float
    sin_stance: float
    cos_stance: float
    sin_swing: float
    cos_swing: float
    slipping_s: float
    work_j: float


def compass_gait_of(walker: Walker) -> CompassGait:
    return compass_gait(Frame.of(walker), Variant.of(walker))


@kernel
def compass_gait(frame: Frame, variant: Variant) -> CompassGait:
    hip_kg, leg_kg, below_hip, slope_rad, roughness_m = variant
    leg, above_foot = frame.leg_m, frame.leg_m - below_hip
    stance_inertia = (hip_kg + leg_kg) * leg * leg + leg_kg * above_foot * above_foot
    swing_inertia = leg_kg * below_hip * below_hip
    least_inertia = swing_inertia * (1 - leg_kg * leg * leg / stance_inertia)
    stiffness = leg_kg * below_hip * GRAVITY_M_S2 + frame.hip_n_m
    return CompassGait(
        mass_kg=hip_kg + 2 * leg_kg,
        leg_m=leg,
        stance_inertia=stance_inertia,
        swing_inertia=swing_inertia,
        stance_moment=(hip_kg + leg_kg) * leg + leg_kg * above_foot,
        swing_moment=leg_kg * below_hip,
        heel_m=frame.heel_m,
        toe_m=frame.toe_m,
        friction=frame.friction,
        slope_rad=slope_rad,
        roughness_m=roughness_m,
        sin_slope=math.sin(slope_rad),
        cos_slope=math.cos(slope_rad),
        frequency_rad_s=math.sqrt(stiffness / least_inertia),
    )


@kernel
def rise_m(roughness_m: float, foot_m: float) -> float:
    """How far the next tread is above that of a foot at `foot_m`.

    The foot's place, to a hundredth of a millimetre, is as good as a coin, and lets a recording
    tell its ground. The first step, from 0, is level.
    """
    return math.copysign(roughness_m, math.sin(3e5 * foot_m)) if roughness_m and foot_m else 0.0


@kernel
def advance(model: CompassGait, state: State, drive: Drive, seconds: float) -> State:
    """The state after `seconds`, through any heel strikes."""
    while seconds > 0.0 and not state.slipped:
        rise = rise_m(model.roughness_m, state.foot_m) / model.leg_m
        taken_s, motion, lands = _swing(model, rise, _motion_of(state), drive, seconds)
        seconds -= taken_s
        state = State(
            motion.stance,
            motion.swing,
            motion.stance_rate,
            motion.swing_rate,
            state.foot_m,
            state.steps,
            1.0 if motion.slipping_s > 0.0 else 0.0,
            state.work_j + motion.work_j,
        )
        if lands and not state.slipped:
            state = strike(model, state)
    return state


@kernel
def strike(model: CompassGait, state: State) -> State:
    """Angular momentum is kept: the walker's about the new foot, the old leg's about the hip."""
    old, new, old_rate, new_rate = state[:4]
    apart = math.cos(old - new)
    coupling = model.swing_moment * model.leg_m * apart
    lag = model.swing_moment * model.leg_m - model.swing_inertia
    carried = (model.stance_moment - model.swing_moment) * model.leg_m * apart * old_rate
    stance_rate, swing_rate = _solve(model, coupling, carried - lag * new_rate, -lag * old_rate)

    old_tilt, new_tilt = old - model.slope_rad, new - model.slope_rad
    old_change = model.stance_moment * old_rate + model.swing_moment * swing_rate
    new_change = model.stance_moment * stance_rate + model.swing_moment * new_rate
    along = new_change * math.cos(new_tilt) - old_change * math.cos(old_tilt)
    normal = old_change * math.sin(old_tilt) - new_change * math.sin(new_tilt)
    lifts_off = swing_rate * math.sin(old_tilt) >= stance_rate * math.sin(new_tilt)
    holds = abs(along) <= model.friction * normal and lifts_off
    foot_m = state.foot_m + model.leg_m * (math.sin(old_tilt) - math.sin(new_tilt))
    slipped = 0.0 if holds else 1.0
    return State(new, old, stance_rate, swing_rate, foot_m, state.steps + 1, slipped, state.work_j)


@kernel
def hip_m(model: CompassGait, state: State) -> float:
    """Where the hip is, along the ground."""
    return state.foot_m + model.leg_m * math.sin(state.stance_rad - model.slope_rad)


@kernel
def _swing(
    model: CompassGait, rise: float, motion: _Motion, drive: Drive, seconds: float
) -> tuple[float, _Motion, bool]:
    """Go on until time is up, a slip or a strike. Return the time taken, and whether it lands."""
    left_s = seconds
    while left_s > 0.0 and motion.slipping_s == 0.0:
        fastest = max(model.frequency_rad_s, 2 * abs(motion.swing_rate))
        step_s = left_s / math.ceil(left_s * fastest * (1 / LONGEST_STEP_RAD))
        step_s, motion, lands = _step(model, rise, motion, drive, step_s)
        left_s -= step_s
        if lands:
            return seconds - left_s, motion, True
    return seconds, motion, False


@kernel
def _step(
    model: CompassGait, rise: float, start: _Motion, drive: Drive, seconds: float
) -> tuple[float, _Motion, bool]:
    """One step of integration. If the foot lands in it, Newton's method cuts it short there."""
    early_s, late_s, lands = 0.0, seconds, False
    before = _past_landing(model, rise, start)[0]
    while True:
        end = _integrate(model, start, drive, seconds)
        past, closing = _past_landing(model, rise, end)
        if before < 0.0 <= past and not lands:
            ahead = past * (start.stance - start.swing) - before * (end.stance - end.swing)
            lands = ahead > AHEAD_RAD * (past - before)
        if not lands or abs(past) < STRIKE_TOLERANCE_RAD or late_s - early_s < 1e-13:
            return seconds, end, lands
        early_s, late_s = (seconds, late_s) if past < 0.0 else (early_s, seconds)
        seconds -= past / max(closing, 1e-9)
        if not early_s < seconds < late_s:
            seconds = (early_s + late_s) / 2


@kernel
def _past_landing(model: CompassGait, rise: float, motion: _Motion) -> tuple[float, float]:
    """An angle that is below 0 while a foot that is ahead is in the air, and roughly its rate.

    It is twice that by which the line between the feet dips below the line to the next tread,
    which is `rise` legs higher.
    """
    past = motion.stance + motion.swing - 2 * model.slope_rad
    closing = motion.stance_rate + motion.swing_rate
    if rise == 0.0:
        return past, closing
    apart = max(2 * math.sin((motion.stance - motion.swing) / 2), RAMP_LEGS)
    if apart > RAMP_LEGS:
        closing -= 2 * rise * (motion.stance_rate - motion.swing_rate) / (apart * apart)
    return past + 2 * math.asin(rise / apart), closing


@kernel
def _integrate(model: CompassGait, start: _Motion, drive: Drive, seconds: float) -> _Motion:
    end = probe = start
    for weight, reach in RUNGE_KUTTA:
        slope = _derivative(model, probe, drive)
        end = _along(end, slope, weight * seconds)
        probe = _along(start, slope, reach * seconds)
    return end


@kernel
def _derivative(model: CompassGait, motion: _Motion, drive: Drive) -> _Motion:
    _, _, a_rate, b_rate, sin_a, cos_a, sin_b, cos_b, _, _ = motion
    linkage = model.swing_moment * model.leg_m
    coupling = linkage * (cos_a * cos_b + sin_a * sin_b)
    centripetal = linkage * (sin_a * cos_b - cos_a * sin_b)
    on_stance = centripetal * b_rate * b_rate + model.stance_moment * GRAVITY_M_S2 * sin_a
    on_stance += drive.hip_n_m + drive.push_n * model.leg_m * cos_a
    on_swing = (
        -centripetal * a_rate * a_rate - model.swing_moment * GRAVITY_M_S2 * sin_b - drive.hip_n_m
    )

    ankle = drive.ankle_n_m
    a_accel, b_accel = _solve(model, coupling, on_stance + ankle, on_swing)
    along, normal = _ground_force(model, motion, a_accel, b_accel, drive.push_n)
    reach_m = model.heel_m if ankle > 0.0 else model.toe_m
    if abs(ankle) > reach_m * normal:
        # The ground's force acts at the foot's very end. It is linear in the ankle's torque.
        a_free, b_free = _solve(model, coupling, on_stance, on_swing)
        along_free, normal_free = _ground_force(model, motion, a_free, b_free, drive.push_n)
        spare = reach_m * normal_free
        share = spare / (spare + abs(ankle) - reach_m * normal) if spare > 0.0 else 0.0
        ankle *= share
        a_accel, b_accel = a_free + share * (a_accel - a_free), b_free + share * (b_accel - b_free)
        along = along_free + share * (along - along_free)
        normal = normal_free + share * (normal - normal_free)

    hip_is_up = cos_a * model.cos_slope + sin_a * model.sin_slope > 0.0
    return _Motion(
        a_rate,
        b_rate,
        a_accel,
        b_accel,
        cos_a * a_rate,
        -sin_a * a_rate,
        cos_b * b_rate,
        -sin_b * b_rate,
        0.0 if hip_is_up and abs(along) <= model.friction * normal else 1.0,
        max(ankle * a_rate, 0.0) + max(drive.hip_n_m * (a_rate - b_rate), 0.0),
    )


@kernel
def _solve(
    model: CompassGait, coupling: float, on_stance: float, on_swing: float
) -> tuple[float, float]:
    """Divide by the mass matrix."""
    inverse = 1.0 / (model.stance_inertia * model.swing_inertia - coupling * coupling)
    return (
        (model.swing_inertia * on_stance + coupling * on_swing) * inverse,
        (coupling * on_stance + model.stance_inertia * on_swing) * inverse,
    )


@kernel
def _ground_force(
    model: CompassGait, motion: _Motion, a_accel: float, b_accel: float, push_n: float
) -> tuple[float, float]:
    """What these angular accelerations ask of the ground: along it, and out of it."""
    _, _, a_rate, b_rate, sin_a, cos_a, sin_b, cos_b, _, _ = motion
    forward = model.stance_moment * (cos_a * a_accel - sin_a * a_rate * a_rate) - push_n
    forward -= model.swing_moment * (cos_b * b_accel - sin_b * b_rate * b_rate)
    up = model.mass_kg * GRAVITY_M_S2
    up -= model.stance_moment * (sin_a * a_accel + cos_a * a_rate * a_rate)
    up += model.swing_moment * (sin_b * b_accel + cos_b * b_rate * b_rate)
    return (
        forward * model.cos_slope - up * model.sin_slope,
        forward * model.sin_slope + up * model.cos_slope,
    )


@kernel
def _motion_of(state: State) -> _Motion:
    a, b, a_rate, b_rate = state[:4]
    return _Motion(
        a, b, a_rate, b_rate, math.sin(a), math.cos(a), math.sin(b), math.cos(b), 0.0, 0.0
    )


@kernel
def _along(motion: _Motion, slope: _Motion, seconds: float) -> _Motion:
    return _Motion(
        motion.stance + seconds * slope.stance,
        motion.swing + seconds * slope.swing,
        motion.stance_rate + seconds * slope.stance_rate,
        motion.swing_rate + seconds * slope.swing_rate,
        motion.sin_stance + seconds * slope.sin_stance,
        motion.cos_stance + seconds * slope.cos_stance,
        motion.sin_swing + seconds * slope.sin_swing,
        motion.cos_swing + seconds * slope.cos_swing,
        motion.slipping_s + seconds * slope.slipping_s,
        motion.work_j + seconds * slope.work_j,
    )
