// A sketch's main loop, under the watchdog. Include the board's headers first.
#pragma once

#include "session.h"

namespace core {

void transmit(const uint8_t* bytes, uint8_t size) { uart::transmit(bytes, size); }

inline void begin() {
  board::begin_ticks();
  board::begin_watchdog();
  uart::begin();
}

// Waits for a millisecond's tick or a byte, and handles it. False if nothing can have changed.
// `robot` is a Session that also has duty(), tick(sample) and follow_up(sample, since_tick_us).
template <typename Robot, typename Output, typename ReadSensors>
ALWAYS_INLINE bool serve(Robot& robot, Output& motor, ReadSensors read_sensors) {
  board::sleep_until_tick_or([] { return !uart::incoming.empty(); });
  if (board::take_tick()) {
    const auto sample = read_sensors();
    board::feed_watchdog();
    robot.tick(sample);
    motor.drive(robot.duty());
    robot.follow_up(sample, board::microseconds_since_tick());
  } else if (robot.receive(uart::incoming.pop())) {
    // The frame takes effect before a tick that has just come due, and its delay must say so.
    robot.handle_frame(between<uint16_t>(0, board::microseconds_since_tick(), 999));
  } else {
    return false;
  }
  motor.drive(robot.duty());
  return true;
}

}  // namespace core
