// What protects the cart, whoever drives.
#pragma once

#include "cart.h"

// The part of `duty` that is safe: 0 if the cart must brake now to rest by the brake line.
// Braking near the line comes and goes, so a cart that is driven on still crosses the end of
// travel, just inside the line, and a learner sees the failure that it knows from the simulator.
inline int16_t safe_duty(const Configure& config, const Cart& cart, int16_t duty) {
  if (duty == 0) return 0;
  if (!cart.homed) return within(duty, config.creep_duty);
  static_assert(Cart::kSpeedWindowMs == 1 << 3, "a division would cost 600 cycles");
  const int32_t slide = (int32_t(cart.moved()) * config.braking_ms) >> 3;
  const int32_t rest = cart.position.value() + slide;
  return (duty > 0 ? rest : -rest) >= config.brake_line ? 0 : duty;
}

// Notices a jammed belt or a loose encoder. A balancing cart may go nowhere for a long time, so
// the signs are no edge at all while driven, or a push one way that moves it under a millimetre.
class StallGuard {
 public:
  void begin(const Configure& config) {
    *this = StallGuard();
    millimetre_ = config.centimetre / 10 + 1;
    longest_push_ = int32_t(config.stall_ms) * kFullDuty;
  }

  bool stalled(const Configure& config, int16_t step, int16_t duty) {
    if (step != 0) {
      edgeless_ms_ = 0;
      moved_ += step;
      if (magnitude(moved_) >= millimetre_) push_ = moved_ = 0;
    }
    const int16_t excess = magnitude(duty) - config.stall_duty;
    if (excess <= 0) return false;
    push_ += duty > 0 ? excess : -excess;
    return ++edgeless_ms_ >= kEdgelessMs || magnitude(push_) >= longest_push_;
  }

 private:
  static constexpr uint16_t kEdgelessMs = 300;
  int32_t push_ = 0, longest_push_ = 0;
  int16_t moved_ = 0, millimetre_ = 0;
  uint16_t edgeless_ms_ = 0;
};

// Notices a pole encoder that has come loose. A free pole may keep to one count while the cart
// chatters, or runs at a steady speed, but not through the start of a long push. Nor does it
// stand upright for seconds on end.
class PoleGuard {
 public:
  bool frozen(const Configure& config, const Cart& cart, int16_t duty) {
    const int8_t push = duty > config.stall_duty ? 1 : duty < -config.stall_duty ? -1 : 0;
    if (push != push_) {
      push_ = push;
      push_ms_ = 0;
      from_ = cart.position.raw;
    }
    if (cart.angle.step != 0) edgeless_ms_ = 0;
    if (push == 0) return false;
    if (push_ms_ < kStandingMs) ++push_ms_;
    if (++edgeless_ms_ == kStandingMs) return is_raised(config, cart);
    return edgeless_ms_ >= kEdgelessMs && push_ms_ >= kPushMs &&
           push_ms_ <= edgeless_ms_ + kSpeedingUpMs &&
           magnitude(cart.position.raw - from_) > config.centimetre;
  }

 private:
  static constexpr uint16_t kEdgelessMs = 400, kPushMs = 250, kSpeedingUpMs = 150;
  static constexpr uint16_t kStandingMs = 4000;

  static bool is_raised(const Configure& config, const Cart& cart) {
    const int32_t turn = config.revolution;
    return magnitude(magnitude(cart.angle.value()) % turn - turn / 2) < turn / 4;
  }

  int32_t from_ = 0;
  uint16_t edgeless_ms_ = 0, push_ms_ = 0;
  int8_t push_ = 0;
};
