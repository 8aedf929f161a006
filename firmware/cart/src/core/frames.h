// A frame is a zero, COBS(kind, message, CRC-16), and a zero.
#pragma once

#include <string.h>

#include "messages.h"

namespace core {

// CRC-16/CCITT-FALSE. Over bytes that end in their own CRC, high byte first, it is zero.
inline uint16_t crc16(const uint8_t* bytes, uint8_t size) {
  uint8_t high = 0xFF, low = 0xFF;
  while (size--) {
    uint8_t mixed = high ^ *bytes++;
    mixed ^= mixed >> 4;
    high = low ^ uint8_t(mixed * 16) ^ uint8_t(mixed / 8);
    low = mixed ^ uint8_t(mixed * 32);
  }
  return high * 256u + low;
}

// Queues bytes for the host. loop.h defines it, and so does a test.
void transmit(const uint8_t* bytes, uint8_t size);

// `frame` has its kind and message from index 2, and three spare bytes after them.
inline void encode_and_transmit(uint8_t* frame, uint8_t size) {
  const uint8_t end = size - 1, crc_at = end - 2;
  const uint16_t crc = crc16(frame + 2, crc_at - 2);
  frame[0] = frame[1] = frame[end] = 0;
  frame[crc_at] = crc >> 8;
  frame[crc_at + 1] = uint8_t(crc);
  // COBS in place: each zero becomes the distance to the next.
  for (uint8_t at = end - 1, next = end; at > 0; --at) {
    if (frame[at] != 0) continue;
    frame[at] = next - at;
    next = at;
  }
  transmit(frame, size);
}

template <typename Message>
void send(const Message& message) {
  uint8_t frame[sizeof message + 6];
  frame[2] = Message::kKind;
  memcpy(frame + 3, &message, sizeof message);
  encode_and_transmit(frame, sizeof frame);
}

template <uint8_t kLongestMessage>
class FrameReader {
 public:
  // True when the byte ends a valid frame, which can be read until the next byte.
  bool push(uint8_t byte) {
    if (byte != 0) {
      if (filled_ < kCapacity) bytes_[filled_] = byte;
      if (filled_ <= kCapacity) ++filled_;
      return false;
    }
    size_ = filled_;
    filled_ = 0;
    if (size_ == 0) return false;
    if (decode()) return true;
    ++bad_frames_;
    return false;
  }

  uint8_t bad_frames() const { return bad_frames_; }

  template <typename Message>
  bool read(Message& message) const {
    if (bytes_[1] != Message::kKind || size_ != sizeof message + kOverhead) return false;
    memcpy(&message, bytes_ + 2, sizeof message);
    return true;
  }

 private:
  static constexpr uint8_t kOverhead = 4, kCapacity = kLongestMessage + kOverhead;

  bool decode() {
    if (size_ < kOverhead || size_ > kCapacity) return false;
    uint16_t at = 0;
    while (at < size_) {
      const uint8_t distance = bytes_[at];
      bytes_[at] = 0;
      at += distance;
    }
    return at == size_ && crc16(bytes_ + 1, size_ - 1) == 0;
  }

  uint8_t filled_ = 0, size_ = 0, bad_frames_ = 0;
  uint8_t bytes_[kCapacity] = {};
};

}  // namespace core
