// For a robot of your own: declare its sensors and commands, and `rlrobot flash --sketch` adds the
// frames, the deadline, the watchdog and a safe start. See docs/own-sketch.md.
#pragma once

#include "arduino.h"
#include "session.h"

namespace rlrobot {

// Declare each as a global, in the order of the simulator's channels.
struct Sensor {
  // `read` is called once a period, and returns a number of any type.
  template <size_t kSize, typename Read>
  Sensor(const char (&name)[kSize], Read read) {
    static_assert(kSize <= sizeof(sketch::ChannelInfo::name), "a name has up to 31 characters");
    using Function = decltype(+read);
    const auto call = [](void (*stored)()) { return float(reinterpret_cast<Function>(stored)()); };
    sketch::channels.add(sketch::Sensor{name, reinterpret_cast<void (*)()>(+read), call});
  }
};

struct Command {
  // `write` gets each new value, and 0 for off: at the start, on a fault, and when one is overdue.
  template <size_t kSize>
  Command(const char (&name)[kSize], float low, float high, void (*write)(float)) {
    static_assert(kSize <= sizeof(sketch::ChannelInfo::name), "a name has up to 31 characters");
    sketch::channels.add(sketch::Command{name, low, high, write, 0});
  }
};

// Last in setup().
inline void begin(uint16_t period_ms) {
  sketch::channels.turn_off();
  sketch::session.begin(period_ms);
  core::begin();
}

// In loop(), at least every 15 ms. It catches up on all that is due, so no deadline slips.
inline void serve() {
  do {
    core::serve(sketch::session, sketch::channels, [] { return board::keeps_its_timer(); });
  } while (board::ticks_due || !uart::incoming.empty());
}

// Turns every command off and ends the run, as for an end switch or a stop button.
inline void trip() { sketch::session.trip(); }

}  // namespace rlrobot

// Not BOARD_ON_HANG, which sets up no registers for a call into the sketch.
ISR(WDT_vect) {
  sketch::channels.turn_off();
  for (;;) {
  }
}
