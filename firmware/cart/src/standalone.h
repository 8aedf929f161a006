// Takes the host's place after a click of the start button: asks for homing, then for the pole to
// be readied, and then for the built-in policy.
#pragma once

#include "built_in.h"
#include "cart.h"

class Standalone {
 public:
  bool under_way() const { return step_ != Step::Off; }
  void start() { step_ = Step::Homing; }
  void stop() { step_ = Step::Off; }

  // Each period in which the board is idle and has no fault. True if there is an action to take.
  bool next(const Cart& cart, BuiltInPolicy& policy, Action& action) {
    switch (step_) {
      case Step::Homing:
        step_ = Step::Readying;
        action = cart.homed ? Action::Centre : Action::Home;
        return true;
      case Step::Readying:
        step_ = Step::Waiting;
        lift_ = Lift();
        waited_ms_ = 0;
        action = BuiltInPolicy::kSwingsUp ? Action::Calm : Action::AskForLift;
        return true;
      case Step::Waiting:
        if (BuiltInPolicy::kSwingsUp || is_lifted(cart, policy)) {
          step_ = Step::Playing;
          action = Action::Play;
          return true;
        }
        waited_ms_ += BuiltInPolicy::limits().period_ms;
        if (waited_ms_ < BuiltInPolicy::takeover().patience_ms) return false;
        stop();
        action = Action::Stop;
        return true;
      default: return false;
    }
  }

 private:
  enum class Step : uint8_t { Off, Homing, Readying, Waiting, Playing };

  bool is_lifted(const Cart& cart, BuiltInPolicy& policy) {
    const int32_t from_upright = policy.from_upright(cart.angle.value());
    return lift_.held(BuiltInPolicy::takeover(), cart.position.value(), from_upright);
  }

  Step step_ = Step::Off;
  Lift lift_;
  uint32_t waited_ms_ = 0;
};
