// Debounces up to eight switches, a bit each.
#pragma once

#include <stdint.h>

class Contacts {
 public:
  // Each millisecond. A bit changes once three samples agree, so a glitch under 2 ms is ignored.
  uint8_t update(uint8_t sample) {
    const uint8_t all = sample & previous_ & earlier_, any = sample | previous_ | earlier_;
    earlier_ = previous_;
    previous_ = sample;
    return state_ = all | (state_ & any);
  }

 private:
  uint8_t state_ = 0, previous_ = 0, earlier_ = 0;
};
