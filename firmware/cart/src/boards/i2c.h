// The ATmega's I2C master, at 400 kHz. Unlike Arduino's Wire, it never waits for long.
#pragma once

#include <util/twi.h>

#include "avr.h"

namespace i2c {

// A reset in mid-read can leave a device holding SDA low. Nine clock pulses end its byte.
inline void begin() {
  using Clock = board::Pin<SCL>;
  TWCR = 0;
  for (uint8_t pulse = 0; pulse < 9; ++pulse) {
    Clock::make_output();
    board::delay_us<3>();
    Clock::make_input();
    Clock::set(true);
    board::delay_us<3>();
  }
  board::Pin<SDA>::set(true);
  TWSR = 0;
  TWBR = (F_CPU / 400000 - 16) / 2;
}

// One step of a transfer. It gives up after about 110 us, five times what a byte takes.
inline bool step(uint8_t control, uint8_t expected) {
  TWCR = _BV(TWINT) | _BV(TWEN) | control;
  for (uint8_t patience = 255; !(TWCR & _BV(TWINT));) {
    if (!--patience) return false;
  }
  return TW_STATUS == expected;
}

inline bool send(uint8_t byte, uint8_t expected) {
  TWDR = byte;
  return step(0, expected);
}

// Reads `size` registers, from `first` on. False if the device does not answer.
inline bool read(uint8_t address, uint8_t first, uint8_t* bytes, uint8_t size) {
  bool good = step(_BV(TWSTA), TW_START) && send(address * 2 + TW_WRITE, TW_MT_SLA_ACK) &&
              send(first, TW_MT_DATA_ACK) && step(_BV(TWSTA), TW_REP_START) &&
              send(address * 2 + TW_READ, TW_MR_SLA_ACK);
  while (good && size--) {
    good = size ? step(_BV(TWEA), TW_MR_DATA_ACK) : step(0, TW_MR_DATA_NACK);
    *bytes++ = TWDR;
  }
  good ? void(TWCR = _BV(TWINT) | _BV(TWEN) | _BV(TWSTO)) : begin();
  return good;
}

}  // namespace i2c
