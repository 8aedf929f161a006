// H-bridges. Each brakes between pulses and after `stop`. Include the board's header first.
//
// To add one, write its class here, and name it in the robot's parts.py.
#pragma once

#include "../core/messages.h"
#include "../core/numbers.h"

// One PWM input and a direction input: the MD10C.
template <typename Pins>
struct PwmDir {
  using Pwm = board::PwmPin<Pins::kPwm>;
  using Direction = board::Pin<Pins::kDir>;
  static constexpr uint8_t kPeriodUs = Pwm::kPeriodUs;

  static void begin() { Pwm::begin(), Direction::make_output(); }
  static void set_duty(uint16_t duty) { Pwm::set_duty(duty); }
  static void set_direction(bool reverse) { Direction::set(reverse); }
  static void start(bool) { Pwm::start(); }
  ALWAYS_INLINE static void stop() { Pwm::stop(); }
};

// One PWM input and two direction inputs, which are never both low: the TB6612 would coast.
template <typename Pins>
struct PwmTwoDir {
  using Pwm = board::PwmPin<Pins::kPwm>;
  using In1 = board::Pin<Pins::kIn1>;
  using In2 = board::Pin<Pins::kIn2>;
  static constexpr uint8_t kPeriodUs = Pwm::kPeriodUs;

  static void begin() { Pwm::begin(), In1::make_output(true), In2::make_output(); }
  static void set_duty(uint16_t duty) { Pwm::set_duty(duty); }
  static void set_direction(bool reverse) {
    if (reverse) In2::set(true), In1::set(false);
    else In1::set(true), In2::set(false);
  }
  static void start(bool) { Pwm::start(); }
  ALWAYS_INLINE static void stop() { Pwm::stop(); }
};

// A PWM input for each direction. The BTS7960 and the L298N brake with both low.
template <typename Pins, bool kBrakesHigh = false>
struct TwoPwm {
  using In1 = board::PwmPin<Pins::kIn1>;
  using In2 = board::PwmPin<Pins::kIn2>;
  static constexpr uint8_t kPeriodUs =
      In1::kPeriodUs > In2::kPeriodUs ? In1::kPeriodUs : In2::kPeriodUs;

  static void begin() { In1::begin(kBrakesHigh), In2::begin(kBrakesHigh); }
  static void set_duty(uint16_t duty) { In1::set_duty(duty), In2::set_duty(duty); }
  static void set_direction(bool) {}
  static void start(bool reverse) {
    reverse != kBrakesHigh ? In2::start(kBrakesHigh) : In1::start(kBrakesHigh);
  }
  ALWAYS_INLINE static void stop() { In1::stop(), In2::stop(); }
};

// The DRV8871 brakes with both high, and coasts with both low.
template <typename Pins>
using TwoPwmInverted = TwoPwm<Pins, true>;

// A DC motor on one of the bridges above, with dead time at each reversal.
template <typename Bridge, typename Enable>
class Motor {
 public:
  // The motor starts braked.
  void begin() {
    Bridge::begin();
    Enable::make_output(true);
  }

  void drive(int16_t duty) {
    if (duty == duty_) return;
    duty_ = duty;
    const bool reverse = duty < 0, reversing = reverse != reverse_;
    if (duty == 0 || reversing) stop();
    if (duty == 0) return;
    reverse_ = reverse;
    Bridge::set_duty(magnitude(duty));
    if (reversing) {
      board::delay_us<kDeadTimeUs / 2>();
      Bridge::set_direction(reverse);
      board::delay_us<kDeadTimeUs / 2>();
    }
    Bridge::start(reverse);
  }

  ALWAYS_INLINE static void stop() { Bridge::stop(); }

 private:
  static constexpr uint8_t kDeadTimeUs = Bridge::kPeriodUs + 10;  // so the new duty is in effect

  int16_t duty_ = 0;
  bool reverse_ = false;
};
