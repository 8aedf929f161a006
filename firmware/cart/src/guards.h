// What protects the cart and the motor, whoever drives.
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
  return (duty > 0 ? rest : -rest) >= config.brake_line ? 0 : within(duty, config.max_duty);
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

// The windings' heat: the squared load, duty less back-EMF, through a first-order lag.
class ThermalModel {
 public:
  void add_millisecond(int16_t step, int16_t duty) {
    moved_ += step;
    duties_ += duty;
    if (duty != duty_) square_ = int32_t(duty) * duty;
    duty_ = duty;
    squares_ += square_;
  }

  void slow_tick(const Configure& config, bool reversed) {
    constexpr float kMean = 1.0f / kSlowTickMs;
    const float emf = (reversed ? -moved_ : moved_) * (1000 * kMean) * config.duty_per_speed;
    const float squared = squares_ * kMean + emf * (emf - duties_ * (2 * kMean));
    squares_ = moved_ = duties_ = 0;
    heat_ += (squared - heat_) * (kSlowTickMs / kTimeConstantMs);
    recent_ += squared;
    ++recent_ticks_;
    if (++since_check_ % 16 != 0) return;
    // Margins either side of max_load, so that a policy that runs right at it is left alone.
    const float bearable = int32_t(config.max_load) * config.max_load;
    hot_ = config.max_load != 0 && heat_ > bearable * (hot_ ? 0.8f : 1.2f);
  }

  bool hot() const { return hot_; }

  // The mean squared load since the last call, in ten-thousandths.
  uint16_t take_load_squared() {
    if (recent_ticks_ == 0) return 0;
    const float mean = recent_ * (1e4f / kFullDuty / kFullDuty) / recent_ticks_;
    recent_ = recent_ticks_ = 0;
    return uint16_t(between(0.0f, mean + 0.5f, 65535.0f));
  }

 private:
  static constexpr float kTimeConstantMs = 60000;
  float heat_ = 0, recent_ = 0;
  int32_t square_ = 0, squares_ = 0;
  int16_t moved_ = 0, duty_ = 0, duties_ = 0;
  uint8_t recent_ticks_ = 0, since_check_ = 0;
  bool hot_ = false;
};
