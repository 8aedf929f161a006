// The policy in policy.h, if `rlrobot flash --policy` or you have put that file beside cart.ino.
#pragma once

#include "messages.h"

#if __has_include("../../policy.h")
#include "../../policy.h"

static_assert(RLROBOT_PROTOCOL == kVersion && RLROBOT_FULL_DUTY == kFullDuty,
              "policy.h is from another version of rlrobot: write it again");

namespace pendulum {

class BuiltInPolicy {
 public:
  static constexpr uint32_t kFingerprint = RLROBOT_FINGERPRINT;
  static constexpr bool kSwingsUp = RLROBOT_SWINGS_UP;
  static constexpr uint16_t kLiftTimeoutPeriods = RLROBOT_LIFT_TIMEOUT_TICKS;
  static Configure limits() { return RLROBOT_LIMITS; }

  // The pole's whole turns are counted now, so that the first step is as quick as the rest.
  void reset(int32_t angle) {
    rlrobot_reset(&controller_);
    rlrobot_from_upright(&controller_, angle);
  }
  int16_t step(int32_t position, int32_t angle) {
    return rlrobot_step(&controller_, position, angle, 1);
  }
  Fault fault() const {
    if (controller_.outcome == RLROBOT_RUNNING) return Fault::None;
    return controller_.outcome == RLROBOT_FELL ? Fault::Fell : Fault::GaveUp;
  }

 private:
  rlrobot_controller controller_ = {};
};

#else

namespace pendulum {

class BuiltInPolicy {
 public:
  static constexpr uint32_t kFingerprint = 0;
  static constexpr bool kSwingsUp = false;
  static constexpr uint16_t kLiftTimeoutPeriods = 0;
  static Configure limits() { return {}; }

  void reset(int32_t) {}
  int16_t step(int32_t, int32_t) { return 0; }
  Fault fault() const { return Fault::None; }
};

#endif

constexpr bool kHasPolicy = BuiltInPolicy::kFingerprint != 0;

}  // namespace pendulum
