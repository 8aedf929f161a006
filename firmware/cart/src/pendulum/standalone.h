// Takes the host's place after a click of the start button: homes, waits for the pole to be
// lifted or calms it, and then runs the built-in policy. After a fall or a hot motor it rests,
// warns, and starts again.
#pragma once

#include "built_in.h"
#include "cart.h"

namespace pendulum {

class Standalone {
 public:
  bool under_way() const { return step_ != Step::Off; }
  bool resting() const { return step_ == Step::Resting; }
  void rest() { step_ = Step::Resting; }
  void start() { step_ = Step::Homing; }
  void stop() { step_ = Step::Off; }

  // Each period in which the board is idle and has no fault. True if there is an action to take.
  bool next(const Cart& cart, Lift lift, bool hot, Action& action) {
    switch (step_) {
      case Step::Resting:
        if (hot) return false;
        step_ = Step::Homing;
        action = Action::Warn;
        return true;
      case Step::Homing:
        step_ = Step::Preparing;
        action = cart.homed ? Action::Centre : Action::Home;
        return true;
      case Step::Preparing:
        step_ = Step::Waiting;
        waited_periods_ = 0;
        action = BuiltInPolicy::kSwingsUp ? Action::Calm : Action::AskForLift;
        return true;
      case Step::Waiting:
        if (BuiltInPolicy::kSwingsUp || lift == Lift::Held) {
          step_ = Step::Playing;
          action = Action::Play;
          return true;
        }
        if (++waited_periods_ < BuiltInPolicy::kLiftTimeoutPeriods) return false;
        stop();
        action = Action::Stop;
        return true;
      default: return false;
    }
  }

 private:
  enum class Step : uint8_t { Off, Resting, Homing, Preparing, Waiting, Playing };

  Step step_ = Step::Off;
  uint16_t waited_periods_ = 0;
};

}  // namespace pendulum
