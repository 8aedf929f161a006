// The ATmega328P's pins, timers and watchdog. Nothing under src/ touches a register.
//
//   D2, D3    cart encoder, A and B
//   D4, D5    pole encoder, A and B
//   D8        bridge direction (PWM and direction bridges)
//   D9        bridge PWM, or its forward PWM input
//   D10       bridge reverse PWM input (bridges with two)
//   D12       cue, for an LED or a buzzer: high while a controller drives
//   D13       the board's own LED, which blinks to ask for a hand
//   A0, A1    end switches, normally closed to ground, in either order
//   A2        stop button's sense contact, normally closed to ground
//   A3        start button, normally open to ground: runs the built-in policy, if there is one
#pragma once

#include <Arduino.h>
#include <avr/sleep.h>
#include <avr/wdt.h>
#include <util/atomic.h>
#include <util/delay.h>

#include "options.h"
#include "src/controller.h"
#include "src/quadrature.h"
#include "uart.h"

#if !defined(__AVR_ATmega328P__) || F_CPU != 16000000L
#error "This firmware needs a 16 MHz ATmega328P: an Uno R3 or a classic Nano."
#endif

namespace pins {

constexpr uint8_t kDirection = _BV(PB0), kForward = _BV(PB1), kReverse = _BV(PB2);
constexpr uint8_t kCue = _BV(PB4), kLed = _BV(PB5);
constexpr uint8_t kEncoders = _BV(PD2) | _BV(PD3) | _BV(PD4) | _BV(PD5);
constexpr uint8_t kContacts = _BV(PC0) | _BV(PC1) | _BV(PC2), kStart = _BV(PC3);
constexpr uint8_t kPwmOff = _BV(WGM11);
constexpr uint8_t kDeadTimeUs = 60;  // over one PWM period, in which a new duty takes hold

static Quadrature cart, pole;
static volatile uint8_t milliseconds_due;

inline uint8_t cart_lines() { return uint8_t(PIND & 0x0C) / 4u; }
inline uint8_t pole_lines() { return uint8_t(PIND & 0x30) / 16u; }

// With both PWM pins low the bridge shorts the motor, which brakes.
inline void brake() { TCCR1A = kPwmOff; }

inline void drive(int16_t duty) {
  static int16_t present;
  static bool was_reverse;
  if (duty == present) return;
  present = duty;
  if (duty == 0) return brake();
  const bool reverse = duty < 0, turning = reverse != was_reverse;
  was_reverse = reverse;
  if (turning) brake();
  OCR1A = OCR1B = magnitude(duty) - 1;
  if (turning) {
    _delay_us(kDeadTimeUs / 2);
    if (!TWO_PWM_INPUTS) PORTB = reverse ? PORTB | kDirection : PORTB & ~kDirection;
    _delay_us(kDeadTimeUs / 2);
  }
  TCCR1A = kPwmOff | (TWO_PWM_INPUTS && reverse ? _BV(COM1B1) : _BV(COM1A1));
}

inline void show(bool led, bool cue) {
  const uint8_t levels = (PORTB & ~(kLed | kCue)) | (led ? kLed : 0) | (cue ? kCue : 0);
  if (levels != PORTB) PORTB = levels;
}

inline void begin() {
  PORTB = 0;
  DDRB = kDirection | kForward | kReverse | kCue | kLed;
  // Timer 1: fast PWM at 16 MHz / kFullDuty = 20 kHz.
  brake();
  TCCR1B = _BV(WGM13) | _BV(WGM12) | _BV(CS10);
  ICR1 = kFullDuty - 1;

  PORTD |= kEncoders;
  PORTC |= kContacts | kStart;
  _delay_us(100);  // for the pull-ups to charge the cables
  cart.begin(cart_lines());
  pole.begin(pole_lines());
  EICRA = _BV(ISC00) | _BV(ISC10);
  EIMSK = _BV(INT0) | _BV(INT1);
  PCMSK2 = _BV(PCINT20) | _BV(PCINT21);
  PCICR = _BV(PCIE2);

  // Timer 2 counts milliseconds.
  TCCR2A = _BV(WGM21);
  TCCR2B = _BV(CS22);
  OCR2A = 249;
  TIMSK2 = _BV(OCIE2A);

  // The watchdog interrupts first, to cut the motor, and then resets. With interrupts off, the
  // reset still comes, 16 ms later, and the bridge's pull-downs brake.
  MCUSR = 0;
  wdt_enable(WDTO_15MS);
  WDTCSR |= _BV(WDIE);
  set_sleep_mode(SLEEP_MODE_IDLE);
  sleep_enable();
}

// Samples the inputs, if a millisecond has begun.
inline bool sample(Sample& sample) {
  if (!milliseconds_due) return false;
  ATOMIC_BLOCK(ATOMIC_FORCEON) {
    --milliseconds_due;
    sample.cart = cart.count();
    sample.pole = pole.count();
  }
  sample.contacts = PINC & kContacts;
  sample.start = !(PINC & kStart);
  wdt_reset();
  return true;
}

inline uint16_t microseconds_since_sample() {
  uint8_t due, quarters;
  do {
    due = milliseconds_due;
    quarters = TCNT2;
  } while (due != milliseconds_due);
  return due * 1000u + quarters * 4u;
}

// Sleeps until there is a millisecond or a byte to handle.
inline void wait() {
  for (;;) {
    cli();
    if (milliseconds_due || !uart::incoming.empty()) break;
    sei();  // takes effect after the next instruction, so no wake-up is lost
    sleep_cpu();
  }
  sei();
}

}  // namespace pins

ISR(INT0_vect) { pins::cart.update(pins::cart_lines()); }
ISR(INT1_vect, ISR_ALIASOF(INT0_vect));
ISR(PCINT2_vect) { pins::pole.update(pins::pole_lines()); }
ISR(TIMER2_COMPA_vect) { ++pins::milliseconds_due; }
ISR(WDT_vect) {
  pins::brake();
  for (;;) {
  }
}
