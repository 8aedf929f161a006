// The ATmega's UART 0. Arduino's Serial takes three times the cycles, and delays the encoders.
#pragma once

#include "avr.h"

namespace uart {

// One side is an interrupt. Each side writes one index, which wraps by itself.
struct Queue {
  static constexpr uint8_t kSize = 64;
  volatile uint8_t bytes[kSize], head, tail;

  bool empty() const { return head == tail; }
  ALWAYS_INLINE void push(uint8_t byte) {
    const uint8_t at = head;
    if (uint8_t(at - tail) == kSize) return;  // the frame then fails its CRC
    bytes[at % kSize] = byte;
    head = at + 1;
  }
  ALWAYS_INLINE uint8_t pop() {
    const uint8_t at = tail, byte = bytes[at % kSize];
    tail = at + 1;
    return byte;
  }
};

static Queue incoming, outgoing;

constexpr uint8_t kIdle = _BV(RXEN0) | _BV(TXEN0) | _BV(RXCIE0);

inline void begin() {
  UCSR0A = 0;
  UCSR0C = _BV(UCSZ01) | _BV(UCSZ00);
  UBRR0 = F_CPU / 16 / kBaud - 1;
  UCSR0B = kIdle;
}

inline void transmit(const uint8_t* bytes, uint8_t size) {
  while (size--) outgoing.push(*bytes++);
  UCSR0B = kIdle | _BV(UDRIE0);
}

}  // namespace uart

ISR(BOARD_RECEIVED_vect) { uart::incoming.push(UDR0); }
ISR(BOARD_SENT_vect) {
  if (!uart::outgoing.empty()) UDR0 = uart::outgoing.pop();
  if (uart::outgoing.empty()) UCSR0B = uart::kIdle;
}
