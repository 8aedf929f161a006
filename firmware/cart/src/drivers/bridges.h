// H-bridges. Each brakes while its PWM inputs are low. Include the board's header first.
//
// To add one, write its class here and name it in BRIDGES, in rlrobot/link/messages.py.
#pragma once

#include "../core/messages.h"
#include "../core/numbers.h"

// One PWM input and a direction input, such as the Cytron MD10C's.
template <typename Pwm, typename ReversePwm, typename Direction>
struct PwmDir {
  static constexpr BridgeKind kKind = BridgeKind::PwmDir;
  static void begin() { board::make_outputs<Pwm, ReversePwm, Direction>(); }
  static void set_direction(bool reverse) { Direction::set(reverse); }
  static void start(bool) { Pwm::start_pwm(); }
};

// A PWM input for each direction, such as the BTS7960's.
template <typename Pwm, typename ReversePwm, typename Direction>
struct TwoPwm {
  static constexpr BridgeKind kKind = BridgeKind::TwoPwm;
  static void begin() { board::make_outputs<Pwm, ReversePwm, Direction>(); }
  static void set_direction(bool) {}
  static void start(bool reverse) { reverse ? ReversePwm::start_pwm() : Pwm::start_pwm(); }
};

// A DC motor on one of the bridges above, with dead time at each reversal.
template <typename Bridge>
class Motor {
 public:
  static constexpr BridgeKind kKind = Bridge::kKind;

  // The motor starts braked. Pins that only another bridge uses are held low, in case it is fitted.
  void begin() {
    Bridge::begin();
    board::begin_pwm();
  }

  void drive(int16_t duty) {
    if (duty == duty_) return;
    duty_ = duty;
    if (duty == 0) return board::stop_pwm();
    const bool reverse = duty < 0, reversing = reverse != reverse_;
    reverse_ = reverse;
    if (reversing) board::stop_pwm();
    board::set_pwm(magnitude(duty));
    if (reversing) {
      board::delay_us<kDeadTimeUs / 2>();
      Bridge::set_direction(reverse);
      board::delay_us<kDeadTimeUs / 2>();
    }
    Bridge::start(reverse);
  }

 private:
  static constexpr uint8_t kDeadTimeUs = 60;  // over one PWM period, so the new duty is in effect

  int16_t duty_ = 0;
  bool reverse_ = false;
};
