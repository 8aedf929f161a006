// Finds the pole encoder's sign and zero from the hanging pole's swing.
#pragma once

#include "../core/numbers.h"

namespace pendulum {

// A hanging pole obeys a'' + w^2 a = k x''. With samples an eighth of a swing apart, one filter
// removes the free swing and the unknown zero from a, and leaves k times the third difference
// of x. Least squares then gives k, whose sign is the encoder's.
class SwingResponse {
 public:
  COMPACT void add(int32_t position, int32_t angle) {
    if (samples_ >= 3) {
      constexpr float kOnePlusRootTwo = 2.41421f;
      const float jerk = (position - x_[2]) - 3 * (x_[0] - x_[1]);
      const float forced = (angle - a_[2]) - kOnePlusRootTwo * (a_[0] - a_[1]);
      product_ += jerk * forced;
      square_ += jerk * jerk;
    }
    x_[2] = x_[1], x_[1] = x_[0], x_[0] = position;
    a_[2] = a_[1], a_[1] = a_[0], a_[0] = angle;
    sum_ += angle;
    ++samples_;
  }

  float swing_per_count() const { return square_ > 0 ? product_ / square_ : 0; }
  // Rounding to counts alone gives the filter's output a spread of about 1. Noise adds to it.
  bool is_significant(uint8_t spread) const {
    return product_ * product_ > 9 * spread * spread * square_;
  }
  int32_t mean_angle() const { return samples_ ? sum_ / samples_ : 0; }

 private:
  int32_t x_[3] = {}, a_[3] = {}, sum_ = 0;
  float product_ = 0, square_ = 0;
  uint16_t samples_ = 0;
};

// The middle of a swing, from its turning points. Weights of 1, 2, 1 cancel the swing's decay,
// and two estimates must agree, which they do not while something pushes the pole.
class SwingMidpoint {
 public:
  bool add(int32_t angle, int16_t noise) {
    const int32_t onward = rising_ ? angle - turns_[0] : turns_[0] - angle;
    if (onward > 0 || found_ == 0) turns_[0] = angle;
    if (found_ == 0) found_ = 1;
    else if (onward < -noise) return turn(angle, noise);
    return false;
  }

  int32_t midpoint() const { return midpoint_; }

 private:
  bool turn(int32_t angle, int16_t noise) {
    const int32_t newer = turns_[0] + 2 * turns_[1] + turns_[2];
    const int32_t older = turns_[1] + 2 * turns_[2] + turns_[3];
    midpoint_ = (newer + older + 4) >> 3;
    turns_[3] = turns_[2], turns_[2] = turns_[1], turns_[1] = turns_[0], turns_[0] = angle;
    rising_ = !rising_;
    // The first turn may be only the first sample.
    return ++found_ > 5 && magnitude(newer - older) <= 2 * noise;
  }

  int32_t turns_[4] = {}, midpoint_ = 0;
  uint16_t found_ = 0;
  bool rising_ = false;
};

}  // namespace pendulum
