// What protects the cart, whoever drives.
#pragma once

#include "cart.h"

// Where the cart would come to rest if it braked now.
inline int32_t resting_place(const Configure& config, const Cart& cart) {
  static_assert(Cart::kSpeedWindowMs == 1 << 3, "a division would cost 600 cycles");
  return cart.position.value() + ((int32_t(cart.moved()) * config.braking_ms) >> 3);
}

// The part of `duty` that is safe: 0 if the cart must brake now to rest by the brake line.
// Braking near the line comes and goes, so a cart that is driven on still crosses the end of
// travel, just inside the line, and a learner sees the failure that it knows from the simulator.
inline int16_t safe_duty(const Configure& config, const Cart& cart, int16_t duty) {
  if (duty == 0) return 0;
  if (!cart.homed) return within(duty, config.creep_duty);
  const int32_t rest = resting_place(config, cart);
  return (duty > 0 ? rest : -rest) >= config.brake_line ? 0 : duty;
}

// Notices a jammed belt or a loose encoder. A balancing cart may go nowhere for a long time, so
// the signs are no edge at all while driven, or a push one way that moves it under a millimetre.
// Near an end there is no time for either, so it also reckons where an unseen cart would be.
class StallGuard {
 public:
  void begin(const Configure& config) {
    *this = StallGuard();
    millimetre_ = config.centimetre / 10 + 1;
    longest_push_ = int32_t(config.stall_ms) * kFullDuty;
    counts_per_push_ = between(0.0f, 65.536f / config.duty_per_speed, 32767.0f);
    switch_line_ = config.brake_line + 2L * config.centimetre + 8;
  }

  bool stalled(const Configure& config, const Cart& cart, int16_t duty) {
    if (cart.position.step != 0) {
      edgeless_ms_ = unseen_ = 0;
      last_rest_ = resting_place(config, cart);
      moved_ += cart.position.step;
      if (magnitude(moved_) >= millimetre_) push_ = moved_ = 0;
    }
    const int16_t excess = magnitude(duty) - config.stall_duty;
    if (excess <= 0) return false;
    push_ += duty > 0 ? excess : -excess;
    if (cart.position.step == 0 && cart.homed && may_pass_switch(config, duty)) return true;
    return ++edgeless_ms_ >= kEdgelessMs || magnitude(push_) >= longest_push_;
  }

 private:
  static constexpr uint16_t kEdgelessMs = 300;

  // Each millisecond of duty moves the resting place on by a fixed length.
  bool may_pass_switch(const Configure& config, int16_t duty) {
    const int16_t useful = duty > 0 ? duty - config.dead_band : duty + config.dead_band;
    unseen_ += (int32_t(useful) * counts_per_push_) >> 8;
    const int32_t rest = last_rest_ + (unseen_ >> 8);
    return (duty > 0 ? rest : -rest) >= switch_line_;
  }

  int32_t push_ = 0, longest_push_ = 0, last_rest_ = 0, switch_line_ = 0;
  int32_t unseen_ = 0;  // in 256ths of a count
  int16_t moved_ = 0, millimetre_ = 0;
  int16_t counts_per_push_ = 0;  // in 65,536ths, for a millisecond at one unit of duty
  uint16_t edgeless_ms_ = 0;
};

// Notices a pole encoder that has come loose. A free pole may keep to one count while the cart
// chatters, or speeds up evenly, but not through a jolt or the start of a long push.
// A sticky pivot may even hold it upright, so a pole that stands for seconds is put to that test.
class PoleGuard {
 public:
  void begin(const Configure& config) {
    *this = PoleGuard();
    // Twice what the pole's counts can hide, and more than any backlash.
    jolt_ = between(0.8f * config.centimetre, 8 / config.swing_per_count, 1e6f);
  }

  bool frozen(const Configure& config, const Cart& cart, int16_t duty) {
    const int8_t push = duty > config.stall_duty ? 1 : duty < -config.stall_duty ? -1 : 0;
    if (push != push_) {
      push_ = push;
      push_ms_ = 0;
      from_ = cart.position.raw;
    }
    if (cart.angle.step != 0) edgeless_ms_ = probe_ms_ = samples_ = 0;
    if (probe_ms_ > 0 && --probe_ms_ == 0) return true;
    if (jolted(cart.position.raw)) return true;
    if (push == 0) return false;
    if (push_ms_ < kStandingMs) ++push_ms_;
    if (++edgeless_ms_ == kStandingMs) {
      edgeless_ms_ = kEdgelessMs;
      if (is_raised(config, cart)) probe_ = duty, probe_ms_ = 2 * kPushMs;
    }
    return edgeless_ms_ >= kEdgelessMs && push_ms_ >= kPushMs &&
           push_ms_ <= edgeless_ms_ + kSpeedingUpMs &&
           magnitude(cart.position.raw - from_) > config.centimetre;
  }

  // The test keeps up one push until the pole's next edge, which a sound one gives at once.
  int16_t overrule(int16_t command) const { return probe_ms_ > 0 && command ? probe_ : command; }

 private:
  static constexpr uint16_t kEdgelessMs = 400, kPushMs = 250, kSpeedingUpMs = 150;
  static constexpr uint16_t kStandingMs = 2000;
  static constexpr uint8_t kSampleMs = 50;

  // By the third difference of the cart's positions since the pole's last edge.
  bool jolted(int32_t position) {
    if (++since_sample_ms_ < kSampleMs) return false;
    since_sample_ms_ = 0;
    const int32_t jerk = (position - past_[2]) - 3 * (past_[0] - past_[1]);
    past_[2] = past_[1], past_[1] = past_[0], past_[0] = position;
    if (samples_ == 3) return magnitude(jerk) > jolt_;
    ++samples_;
    return false;
  }

  static bool is_raised(const Configure& config, const Cart& cart) {
    const int32_t turn = config.revolution;
    return magnitude(magnitude(cart.angle.value()) % turn - turn / 2) < turn / 4;
  }

  int32_t from_ = 0, jolt_ = 0, past_[3] = {};
  uint8_t samples_ = 0, since_sample_ms_ = 0;
  uint16_t edgeless_ms_ = 0, push_ms_ = 0, probe_ms_ = 0;
  int16_t probe_ = 0;
  int8_t push_ = 0;
};
