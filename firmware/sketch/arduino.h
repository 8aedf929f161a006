// Our board layer, living beside Arduino's: millis(), analogRead() and analogWrite() still work.
#pragma once

#include <Arduino.h>

#define TICK_TIMER 2
#define init unused_init
#include "../cart/src/boards/avr.h"
#undef init
#include "../cart/src/boards/uart.h"
#include "../cart/src/core/loop.h"

#define Serial rlrobot_needs_the_serial_port_for_itself

// The watchdog outlasts its own reset, and would cut a slow setup() short for ever.
[[gnu::naked, gnu::used, gnu::section(".init3")]] static void stop_watchdog() {
  MCUSR = 0;
  wdt_disable();
}

// Arduino calls this before setup(). The 16-bit timers get fast PWM, which the emulator can read.
#define BOARD_FAST_PWM(n) \
  TCCR##n##A = _BV(WGM11), TCCR##n##B = _BV(WGM13) | _BV(WGM12) | _BV(CS11) | _BV(CS10), ICR##n = 255
void initVariant() {
  BOARD_FAST_PWM(1);
#ifdef TCCR5A
  BOARD_FAST_PWM(3), BOARD_FAST_PWM(4), BOARD_FAST_PWM(5);
#endif
}

namespace board {

// False if analogWrite() has been at the timer that counts milliseconds, which is then taken back.
inline bool keeps_its_timer() {
  if (TCCR2A == _BV(WGM21) && OCR2A == 249) return true;
  begin_ticks();
  return false;
}

}  // namespace board
