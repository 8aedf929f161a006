// The ATmega328P's pins, timers and watchdog. Only this folder touches a register.
#pragma once

#include <Arduino.h>
#include <avr/sleep.h>
#include <avr/wdt.h>
#include <util/atomic.h>
#include <util/delay.h>

#include "../core/messages.h"
#include "../core/numbers.h"

#if !defined(__AVR_ATmega328P__) || F_CPU != 16000000L
#error "This firmware needs a 16 MHz ATmega328P: an Uno R3 or a classic Nano."
#endif

#define BOARD_ATOMIC ATOMIC_BLOCK(ATOMIC_FORCEON)
#define BOARD_SURVIVES_RESET __attribute__((section(".noinit")))
// Each heads the body of an interrupt, for the pins that have had `interrupt_on_edges`.
#define BOARD_ON_EDGE_D2_D3               \
  ISR(INT1_vect, ISR_ALIASOF(INT0_vect)); \
  ISR(INT0_vect)
#define BOARD_ON_EDGE_D4_TO_D7 ISR(PCINT2_vect)

// Replaces Arduino's, whose millis() and analog set-up would only fill the flash.
void init() {}

namespace board {

// Pins. Each is a type, so that reading or setting one compiles to a single instruction.

template <uint8_t kNumber>
struct Pin {
  static_assert(kNumber >= 2 && kNumber <= A5, "the free pins are D2 to D13 and A0 to A5");
  static constexpr uint8_t kPort = kNumber < 8 ? 'D' : kNumber < A0 ? 'B' : 'C';
  static constexpr uint8_t kBit = kNumber < A0 ? kNumber % 8 : kNumber - A0;

  ALWAYS_INLINE static uint8_t port_levels() {
    return kPort == 'D' ? PIND : kPort == 'B' ? PINB : PINC;
  }
  ALWAYS_INLINE static bool is_high() { return port_levels() & _BV(kBit); }
  ALWAYS_INLINE static void set(bool high) {
    volatile uint8_t& port = kPort == 'D' ? PORTD : kPort == 'B' ? PORTB : PORTC;
    high ? port |= _BV(kBit) : port &= ~_BV(kBit);
  }
  ALWAYS_INLINE static void make_output() {
    set(false);
    (kPort == 'D' ? DDRD : kPort == 'B' ? DDRB : DDRC) |= _BV(kBit);
  }
  ALWAYS_INLINE static void interrupt_on_edges() {
    static_assert(kPort == 'D', "edges are counted on D2 to D7");
    if (kNumber <= 3) {
      EICRA |= kNumber == 2 ? _BV(ISC00) : _BV(ISC10);
      EIMSK |= kNumber == 2 ? _BV(INT0) : _BV(INT1);
    } else {
      PCMSK2 |= _BV(kBit);
      PCICR |= _BV(PCIE2);
    }
  }
  // Until `stop_pwm`.
  ALWAYS_INLINE static void start_pwm() {
    static_assert(kNumber == 9 || kNumber == 10, "timer 1 drives D9 and D10");
    TCCR1A = _BV(WGM11) | (kNumber == 9 ? _BV(COM1A1) : _BV(COM1B1));
  }
};

template <uint16_t kMicroseconds>
ALWAYS_INLINE void delay_us() {
  _delay_us(kMicroseconds);
}

template <typename... Pins>
ALWAYS_INLINE void make_outputs() {
  [[gnu::unused]] const int each[] = {(Pins::make_output(), 0)...};
}

template <typename... Pins>
ALWAYS_INLINE void pull_up() {
  [[gnu::unused]] const int each[] = {(Pins::set(true), 0)...};
  delay_us<100>();  // for the pull-ups to charge the cables
}

template <typename Last>
constexpr bool adjacent() {
  return true;
}

template <typename First, typename Second, typename... Rest>
constexpr bool adjacent() {
  return First::kPort == Second::kPort && First::kBit + 1 == Second::kBit &&
         adjacent<Second, Rest...>();
}

// The pins' levels at one instant, with the first as the lowest bit.
template <typename First, typename... Rest>
ALWAYS_INLINE uint8_t levels() {
  static_assert(adjacent<First, Rest...>(), "these pins must be adjacent, on one port");
  constexpr uint8_t kMask = ((2 << sizeof...(Rest)) - 1) << First::kBit;
  return uint8_t(First::port_levels() & kMask) / (1u << First::kBit);
}

// PWM, from timer 1, at 16 MHz / kFullDuty = 20 kHz.

// Every PWM pin goes low.
ALWAYS_INLINE void stop_pwm() { TCCR1A = _BV(WGM11); }

// From 1 to kFullDuty. It takes effect in the next PWM period.
inline void set_pwm(uint16_t duty) { OCR1A = OCR1B = duty - 1; }

inline void begin_pwm() {
  stop_pwm();
  TCCR1B = _BV(WGM13) | _BV(WGM12) | _BV(CS10);
  ICR1 = kFullDuty - 1;
}

// Time, from timer 2.

static volatile uint8_t ticks_due;

inline void begin_ticks() {
  TCCR2A = _BV(WGM21);
  TCCR2B = _BV(CS22);
  OCR2A = 249;
  TIMSK2 = _BV(OCIE2A);
  set_sleep_mode(SLEEP_MODE_IDLE);
  sleep_enable();
}

// True once for each millisecond.
inline bool take_tick() {
  if (!ticks_due) return false;
  BOARD_ATOMIC { --ticks_due; }
  return true;
}

inline uint16_t microseconds_since_tick() {
  uint8_t due, quarters;
  do {
    due = ticks_due;
    quarters = TCNT2;
  } while (due != ticks_due);
  return due * 1000u + quarters * 4u;
}

template <typename Condition>
ALWAYS_INLINE void sleep_until_tick_or(Condition is_ready) {
  for (;;) {
    cli();
    if (ticks_due || is_ready()) break;
    sei();  // takes effect after the next instruction, so no wake-up is lost
    sleep_cpu();
  }
  sei();
}

// The watchdog interrupts first, to stop the PWM, and then resets. With interrupts off, the reset
// still comes, 16 ms later, and the bridge's pull-downs brake.
inline void begin_watchdog() {
  MCUSR = 0;
  wdt_enable(WDTO_15MS);
  WDTCSR |= _BV(WDIE);
}

inline void feed_watchdog() { wdt_reset(); }

}  // namespace board

ISR(TIMER2_COMPA_vect) { ++board::ticks_due; }
ISR(WDT_vect) {
  board::stop_pwm();
  for (;;) {
  }
}
