// Waits for a hand to hold the pole upright and still, with the cart near mid-rail.
#pragma once

#include "swing.h"

// In counts. rlrobot/devices/takeover.py works them out.
struct Takeover {
  int16_t tilt, wobble;
  uint8_t readings;
  int32_t reach;
  uint32_t patience_ms;
};

class Lift {
 public:
  // Each period.
  bool held(const Takeover& takeover, int32_t position, int32_t from_upright) {
    angles_.include(from_upright);
    if (readings_ == 0 || angles_.width() > takeover.wobble) {
      angles_.low = angles_.high = from_upright;
      readings_ = 0;
    }
    const bool placed =
        magnitude(from_upright) <= takeover.tilt && magnitude(position) <= takeover.reach;
    readings_ = placed ? readings_ + 1 : 0;
    return readings_ >= takeover.readings;
  }

 private:
  Range angles_ = {0, 0};
  uint8_t readings_ = 0;
};
