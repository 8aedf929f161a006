// What protects the cart, whoever drives.
#pragma once

#include "cart.h"

// Where the cart would come to rest if it braked now.
inline int32_t resting_place(const Configure& config, const Cart& cart) {
  static_assert(Cart::kSpeedWindowMs == 1 << 3, "a division would cost 600 cycles");
  return cart.position.value() + ((int32_t(cart.moved()) * config.braking_ms) >> 3);
}

// Keeps the cart off its ends. Braking near the brake line comes and goes, so a cart that is driven
// on still crosses the end of travel, just inside the line, and a learner sees the failure that it
// knows from the simulator.
class TravelGuard {
 public:
  // A whirling pole carries a braked cart on by its momentum, and rocks it about that place.
  void slow_tick(const Configure& config, const Cart& cart) {
    const int16_t wired = int16_t(cart.angle.last - last_angle_);
    last_angle_ = cart.angle.last;
    carried_ = rocked_ = 0;
    throw_ -= (throw_ + 63) >> 6;
    if (magnitude(wired) <= 1) return;
    const int16_t turned = cart.angle.reversed ? -wired : wired;
    const int32_t turn = config.revolution;
    const float per_count = 1.0f / turn;
    const int32_t angle = magnitude(cart.angle.value() + turned / 2) % turn;
    const float level = (magnitude(4 * angle - 2 * turn) - turn) * per_count;  // 1 down, -1 up
    const float downward = level * (2 - magnitude(level));  // the cosine, to 6%
    const float sweep = int32_t(turned) * config.braking_ms * per_count * (6.2832f / kSlowTickMs);
    const int32_t coupling = config.coupling, swept = sweep * coupling;
    carried_ = -kCarriedShare * downward * swept;
    rocked_ = magnitude(within(swept, coupling)) / 3;  // the room behind the line takes the rest
    if (magnitude(swept) > throw_) throw_ = magnitude(swept);
  }

  // The most that the pole's momentum has lately been worth, in the cart's resting place.
  int32_t pole_throw() const { return throw_; }

  // The part of `duty` that is safe: 0 if the cart must brake now to stay within the line.
  int16_t safe_duty(const Configure& config, const Cart& cart, int16_t duty) const {
    if (duty == 0) return 0;
    if (!cart.homed) return within(duty, config.creep_duty);
    const int32_t rest = resting_place(config, cart);
    const int32_t thrown = rocked_ + (duty > 0 ? carried_ : -carried_);
    const int32_t reach = (duty > 0 ? rest : -rest) + (thrown > 0 ? thrown : 0);
    return reach >= config.brake_line ? 0 : duty;
  }

 private:
  static constexpr float kCarriedShare = 0.8f;  // takes the margin out of `braking_ms`

  int32_t carried_ = 0, rocked_ = 0, throw_ = 0;
  uint16_t last_angle_ = 0;
};

// Notices a motor that drives against its command. A cart may well move against a push, but the
// push then draws its resting place back. Only the pole can carry that place on.
class DirectionGuard {
 public:
  bool contrary(const Configure& config, const Cart& cart, int16_t duty, int32_t pole_throw) {
    const bool forward = duty > 0;
    const bool against =
        magnitude(duty) > config.stall_duty && (forward ? cart.moved() < 0 : cart.moved() > 0);
    const int8_t before = against_;
    against_ = !against ? 0 : forward ? 1 : -1;
    if (!against) return false;
    const int32_t rest = resting_place(config, cart);
    if (against_ != before) from_ = rest;
    const int32_t one_count = config.braking_ms / Cart::kSpeedWindowMs;  // of the speed
    return (forward ? from_ - rest : rest - from_) >
           config.centimetre / 2 + one_count + 2 * pole_throw;
  }

 private:
  int32_t from_ = 0;
  int8_t against_ = 0;  // the sign of the push that the cart is moving against
};

// Notices a jammed belt or a loose encoder. A balancing cart may go nowhere for a long time, so
// the signs are no edge at all while driven, or a push one way that moves it under a millimetre.
// Neither may be hasty, since a whirling pole can hold a cart against full duty for a moment.
class StallGuard {
 public:
  void begin(const Configure& config) {
    *this = StallGuard();
    millimetre_ = config.centimetre / 10 + 1;
    longest_push_ = int32_t(config.stall_ms) * kFullDuty;
    hardest_push_ = between<int32_t>(1, longest_push_ >> kShortestPushLog2Ms, kFullDuty);
    counts_per_push_ = between(0.0f, 65.536f / config.duty_per_speed, 32767.0f);
    switch_line_ = config.brake_line + 2L * config.centimetre + 8;
  }

  bool stalled(const Configure& config, const Cart& cart, int16_t duty) {
    if (cart.position.step != 0) {
      edgeless_ms_ = unseen_ = 0;
      blind_ = false;
      last_rest_ = resting_place(config, cart);
      moved_ += cart.position.step;
      if (magnitude(moved_) >= millimetre_) push_ = moved_ = 0;
    }
    const int16_t excess = magnitude(duty) - config.stall_duty;
    if (excess > 0) {
      last_push_ = duty;
      push_ += within<int16_t>(duty > 0 ? excess : -excess, hardest_push_);
      if (cart.position.step == 0 && cart.homed) blind_ = may_be_far(config, duty);
    } else if (!blind_) {
      return false;
    }
    return ++edgeless_ms_ >= kEdgelessMs || magnitude(push_) >= longest_push_;
  }

  // A slow cart can chatter within one count, so before the fault it gets one steady push.
  int16_t overrule(int16_t duty) const { return edgeless_ms_ >= kTestAtMs ? last_push_ : duty; }

  // Unseen, the cart may have gone 3 cm or up to a switch. It must brake until it is seen to move.
  bool blind() const { return blind_; }

 private:
  static constexpr uint16_t kTestAtMs = 250, kEdgelessMs = 340;
  static constexpr uint8_t kShortestPushLog2Ms = 8;

  // Each millisecond of duty moves the resting place on by a fixed length.
  bool may_be_far(const Configure& config, int16_t duty) {
    const int16_t useful = duty > 0 ? duty - config.dead_band : duty + config.dead_band;
    unseen_ += (int32_t(useful) * counts_per_push_) >> 8;
    const int32_t gone = unseen_ >> 8, rest = last_rest_ + gone;
    return magnitude(gone) >= 3L * config.centimetre || (duty > 0 ? rest : -rest) >= switch_line_;
  }

  int32_t push_ = 0, longest_push_ = 0, last_rest_ = 0, switch_line_ = 0;
  int32_t unseen_ = 0;  // in 256ths of a count
  int16_t moved_ = 0, millimetre_ = 0, hardest_push_ = 0, last_push_ = 0;
  int16_t counts_per_push_ = 0;  // in 65,536ths, for a millisecond at one unit of duty
  uint16_t edgeless_ms_ = 0;
  bool blind_ = false;
};

// Notices a pole encoder that has come loose. A sound pole may keep to one count for long while the
// cart chatters or cruises, but not as the cart's speed changes. So a silent pole is put to that
// test, which the next edge ends.
class PoleGuard {
 public:
  void begin(const Configure& config) {
    *this = PoleGuard();
    // More than the pole's counts can hide, and than any backlash.
    plain_ = between(0.4f * config.centimetre, 2 / config.swing_per_count, 1e6f);
    gentle_duty_ = within(config.creep_duty, config.max_command);
  }

  bool frozen(const Configure& config, const Cart& cart, bool pushing) {
    if (cart.angle.step != 0) spells_ = spell_ms_ = 0;
    if (spells_ == 0 && spell_ms_ == 0) {
      if (!pushing) return false;
      from_ = cart.position.raw;
    }
    if (++spell_ms_ < kSpellMs) return false;
    const int32_t moved = cart.position.raw - from_;
    from_ = cart.position.raw;
    spell_ms_ = 0;
    // Over longer, a sticky pivot could hide a gentle change of speed.
    if (++spells_ <= kWaitingSpells - 2) moves_ = {moved, moved};
    moves_.include(moved);
    if (spells_ == kWaitingSpells) aim(config, cart, cart.position.reversed ? -moved : moved);
    if (spells_ < kWaitingSpells + kTestingSpells) return false;
    spells_ = 0;
    return moves_.width() > plain_;
  }

  bool testing() const { return spells_ >= kWaitingSpells; }
  int16_t test_duty() const { return test_duty_; }

 private:
  // The silence is counted in spells, from the first push since the last edge.
  static constexpr uint8_t kSpellMs = 70, kWaitingSpells = 5, kTestingSpells = 2;

  // Against the cart's course or, if it has hardly any or is at an end, toward mid-rail.
  void aim(const Configure& config, const Cart& cart, int32_t course) {
    const int32_t at = cart.position.value();
    const bool at_an_end = magnitude(at) > config.brake_line - config.centimetre;
    if (at_an_end || magnitude(course) < config.centimetre / 8) course = at;
    test_duty_ = course > 0 ? -gentle_duty_ : gentle_duty_;
  }

  Range moves_ = {0, 0};  // the cart's, in each spell
  int32_t from_ = 0, plain_ = 0;
  int16_t gentle_duty_ = 0, test_duty_ = 0;
  uint8_t spells_ = 0, spell_ms_ = 0;
};
