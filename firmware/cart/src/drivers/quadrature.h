// Counts an encoder's edges, from an interrupt. Include the board's header first.
#pragma once

#include "../core/numbers.h"
#include "sight.h"

template <typename A, typename B>
class Quadrature {
 public:
  static constexpr bool listens_to(uint8_t interrupt) {
    return interrupt == A::kInterrupt || interrupt == B::kInterrupt;
  }

  void begin() {
    phase_ = read_phase();
    A::interrupt_on_edges();
    B::interrupt_on_edges();
  }

  ALWAYS_INLINE void update() {
    const uint8_t phase = read_phase(), step = (phase - phase_) & 3;
    phase_ = phase;
    if (step & 1) {
      direction_ = 2 - step;
      count_ += direction_;
    } else if (step) {
      count_ += int8_t(2 * direction_);  // a skipped state: two edges, the way it was going
    }
  }

  void poll() {}
  uint16_t count() const { return count_; }
  Sight sight() const { return Sight::Clear; }

 private:
  ALWAYS_INLINE static uint8_t read_phase() {
    const uint8_t lines = board::levels<A, B>();
    return lines & 2 ? lines ^ 1 : lines;
  }

  volatile uint16_t count_ = 0;
  uint8_t phase_ = 0;
  int8_t direction_ = 0;
};
