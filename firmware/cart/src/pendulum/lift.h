// Decides when a hand holds the pole upright and still, with the cart near mid-rail.
#pragma once

#include "cart.h"

namespace pendulum {

class LiftDetector {
 public:
  Lift state() const { return state_; }
  void reset() { readings_ = 0, state_ = Lift::NotHeld; }

  // Each period.
  void update(const Configure& config, const Cart& cart) {
    const int32_t turn = config.revolution;
    int32_t past_hanging = -cart.angle.value() % turn;
    if (past_hanging < 0) past_hanging += turn;
    const int32_t from_upright = turn / 2 - past_hanging;
    if (magnitude(from_upright) > config.held_tilt) return reset();
    angles_.include(from_upright);
    if (readings_ == 0 || angles_.width() > config.held_wobble) {
      angles_.low = angles_.high = from_upright;
      reset();
    }
    if (readings_ < config.held_readings) ++readings_;
    if (readings_ < config.held_readings) return;
    state_ = magnitude(cart.position.value()) <= config.held_reach ? Lift::Held : Lift::OffCentre;
  }

 private:
  Range angles_ = {0, 0};
  uint8_t readings_ = 0;
  Lift state_ = Lift::NotHeld;
};

}  // namespace pendulum
