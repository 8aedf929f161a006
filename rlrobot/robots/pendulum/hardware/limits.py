"""The limits that the firmware enforces, worked out from a rig."""

import math

from rlrobot.errors import BadInput
from rlrobot.link.messages import FULL_DUTY
from rlrobot.rig import SWITCH_BEYOND_TRAVEL_M, Rig
from rlrobot.robots import GRAVITY_M_S2
from rlrobot.robots.pendulum import spec
from rlrobot.robots.pendulum.build import Build
from rlrobot.robots.pendulum.hardware.messages import Configure
from rlrobot.robots.pendulum.parts import SENSORS

PERIODS_MS = range(10, 51)
# By whether the encoders share an interrupt. `python -m benchmarks builds` measures them.
MAX_EDGES_PER_S = {False: 100_000, True: 70_000}
FASTEST_CREEP_M_S = 0.15
CREEP_SLIDE_M = 0.01  # half the way from a switch to its bumper
CREEP_SWING_RAD = 0.08  # the swing that starting at creep speed gives a hanging pole
SPAN_TOLERANCE_M = 0.02
BRAKE_LINE_BEYOND_TRAVEL_M = 0.01
MOTOR_MARGIN = 1.25  # for a motor that is slower to stop, or stickier, than its rig says
FASTEST_LAUNCH_M_S = 0.25
LAUNCH_OVERSHOOT = 1.3  # A cart whose bridge coasts overshoots the launch speed by this factor.
SPEED_WINDOW_S = 0.008  # over which the board counts the cart's speed
STILL_S = 0.4  # long enough for TAKEOVER_RATE_RAD_S to show on a coarse encoder
LIFT_TIMEOUT_S = 300.0


def span_m(rig: Rig) -> float:
    """The distance from switch to switch."""
    return rig.cart.travel_m + 2 * SWITCH_BEYOND_TRAVEL_M


def creep_m_s(rig: Rig, max_duty: float) -> float:
    return min(
        FASTEST_CREEP_M_S,
        CREEP_SLIDE_M * rig.cart.drag_per_s,
        CREEP_SWING_RAD * GRAVITY_M_S2 / rig.pole.frequency_rad_s,
        rig.cart.speed_m_s(1.0) / 3,
        rig.cart.speed_m_s(max_duty),
    )


def launch_m_s(rig: Rig, max_duty: float) -> float:
    """The speed from which homing lets the cart slide: one at which braking outweighs friction."""
    cart = rig.cart
    needed = max(FASTEST_CREEP_M_S, 1.6 * cart.friction_m_s2 / cart.drag_per_s)
    return min(needed, FASTEST_LAUNCH_M_S, 0.6 * cart.speed_m_s(1.0), cart.speed_m_s(max_duty))


def longest_slide_m(rig: Rig, speed_m_s: float) -> float:
    """Between the slide of a cart that brakes and that of one that friction alone stops."""
    drag, friction = rig.cart.drag_per_s, max(rig.cart.friction_m_s2, 1e-6)
    braked = (speed_m_s - friction / drag * math.log1p(speed_m_s * drag / friction)) / drag
    coasted = speed_m_s**2 / (2 * friction)
    return min(math.sqrt(braked * coasted), 3 * braked)


def max_edges_per_s(build: Build) -> int:
    """Of both encoders together."""
    interrupts = {key: build.chip.edges.get(pin) for key, pin in build.pins.items()}
    cart, pole = ({interrupts.get(f"{name}_{line}") for line in "ab"} for name in ("cart", "pole"))
    return MAX_EDGES_PER_S[bool(cart & pole)]


def check_edges(rig: Rig, build: Build, max_duty: float) -> None:
    edges_per_s = rig.cart.speed_m_s(max_duty) * rig.cart.counts_per_m
    if build.sensor == "quadrature":
        falling_turns_per_s = 2 * rig.pole.frequency_rad_s / math.tau
        edges_per_s += falling_turns_per_s * rig.pole.counts_per_rev
    if edges_per_s > (most := max_edges_per_s(build)):
        remedy = "" if most == max_edges_per_s(Build()) else " The reference build counts more."
        raise BadInput(
            f"At top speed and with the pole falling, this rig's encoders give {edges_per_s:,.0f} "
            f"edges a second, and the board counts {most:,}. "
            f"Check counts_per_m and counts_per_rev, or fit coarser encoders.{remedy}"
        )


def limits_of(
    rig: Rig, period_s: float, max_duty: float = 1.0, max_command: float = 1.0
) -> Configure:
    """`max_duty` caps every duty. `max_command` caps only a controller's commands."""
    cart = rig.with_firmware().cart
    period_ms = round(period_s * 1000) if math.isfinite(period_s) else 0
    if period_ms not in PERIODS_MS or not math.isclose(period_ms, period_s * 1000):
        raise BadInput(f"The board's period is 10 to 50 whole milliseconds, not {period_s} s.")
    sticking = cart.dead_band + abs(cart.bias_m_s2) / cart.gain_m_s2
    if not sticking < max_duty <= 1:
        raise BadInput(
            f"max_duty is {max_duty}. It must be at most 1, and over the {sticking:.3f} "
            "below which this rig's cart sticks."
        )
    check_edges(rig, rig.build, max_duty)

    def counts(metres: float) -> int:
        return round(metres * cart.counts_per_m)

    def duty(share: float) -> int:
        return round(min(share, max_duty) * FULL_DUTY)

    counts_per_rad = rig.pole.counts_per_rev / math.tau
    sensor = SENSORS[rig.pole.sensor]
    upright_error_rad = math.radians(2 * sensor.form_deg + 2 * sensor.noise_deg)
    top_m_s = cart.gain_m_s2 / cart.drag_per_s
    time_constant_s = 1 / cart.drag_per_s
    creep = creep_m_s(rig, max_duty)
    creep_duty = min(MOTOR_MARGIN * (sticking + creep / top_m_s) + 0.02, max_duty)
    launch = launch_m_s(rig, max_duty)
    # A controller's hardest push must count as driving, or a jam would go unseen.
    gentlest = min(creep_duty, max_command) if max_command > sticking else creep_duty
    return Configure(
        period_ms=period_ms,
        late_ms=period_ms + round(rig.link.delay_s * 1000) + 20,
        max_command=duty(max_command),
        resumes=0,
        creep_duty=duty(creep_duty),
        stall_duty=duty(min(1.5 * sticking + 0.05, (sticking + gentlest) / 2)),
        dead_band=duty(cart.dead_band),
        max_load=math.ceil((cart.max_load or 0) * FULL_DUTY),
        shortest_span=counts(span_m(rig) - SPAN_TOLERANCE_M),
        longest_span=counts(span_m(rig) + SPAN_TOLERANCE_M),
        brake_line=counts(cart.travel_m / 2 + BRAKE_LINE_BEYOND_TRAVEL_M),
        # The board's speed is 4 ms old, and it looks once a millisecond.
        braking_ms=round(min(MOTOR_MARGIN * time_constant_s, 30) * 1000) + 5,
        stall_ms=round(min(0.03 / top_m_s + time_constant_s / 2, 30) * 1000),
        centimetre=counts(0.01),
        cart_jump=min(counts(max(2.0, 2 * top_m_s) / 1000) + 2, 30_000),
        coupling=min(counts(rig.pole.coupling_m), 30_000),
        launch_duty=duty(cart.dead_band - cart.bias_m_s2 / cart.gain_m_s2 + launch / top_m_s),
        launch_moved=math.ceil(LAUNCH_OVERSHOOT * launch * SPEED_WINDOW_S * cart.counts_per_m),
        longest_slide=counts(longest_slide_m(rig, LAUNCH_OVERSHOOT * launch)) + 1,
        revolution=rig.pole.counts_per_rev,
        swing_ms=round(math.tau / rig.pole.frequency_rad_s * 1000),
        held_tilt=int((spec.TAKEOVER_ANGLE_RAD + upright_error_rad) * counts_per_rad),
        held_wobble=max(1, int(spec.TAKEOVER_RATE_RAD_S * STILL_S * counts_per_rad - 1))
        + sensor.flicker // 2,
        held_readings=math.ceil(STILL_S / period_s) + 1,
        held_reach=int(spec.TAKEOVER_SHARE_OF_TRAVEL * cart.travel_m * cart.counts_per_m),
        creep_speed=creep * cart.counts_per_m,
        duty_per_speed=FULL_DUTY / (top_m_s * cart.counts_per_m),
        servo_per_s=min(cart.drag_per_s / 3, 10.0),
        swing_per_count=counts_per_rad / rig.pole.length_m / cart.counts_per_m,
    )
