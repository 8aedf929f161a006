// Counts an encoder's edges, from an interrupt.
#pragma once

#include <stdint.h>

class Quadrature {
 public:
  void begin(uint8_t lines) { phase_ = phase_of(lines); }

  __attribute__((always_inline)) void update(uint8_t lines) {
    const uint8_t phase = phase_of(lines), step = (phase - phase_) & 3;
    phase_ = phase;
    if (step & 1) {
      direction_ = 2 - step;
      count_ += direction_;
    } else if (step) {
      count_ += int8_t(2 * direction_);  // a skipped state: two edges, the way it was going
    }
  }

  uint16_t count() const { return count_; }

 private:
  static uint8_t phase_of(uint8_t lines) { return lines & 2 ? lines ^ 1 : lines; }

  volatile uint16_t count_ = 0;
  uint8_t phase_ = 0;
  int8_t direction_ = 0;
};
