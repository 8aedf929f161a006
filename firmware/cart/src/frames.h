// A frame is a zero, COBS(kind, message, CRC-16), and a zero.
#pragma once

#include <string.h>

#include "messages.h"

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

using Transmit = void (*)(const uint8_t* bytes, uint8_t size);

template <typename Message>
void send(Transmit transmit, const Message& message) {
  constexpr uint8_t kCrcAt = 3 + sizeof message, kEnd = kCrcAt + 2;
  uint8_t frame[kEnd + 1];
  frame[0] = frame[1] = frame[kEnd] = 0;
  frame[2] = uint8_t(Message::kKind);
  memcpy(frame + 3, &message, sizeof message);
  const uint16_t crc = crc16(frame + 2, 1 + sizeof message);
  frame[kCrcAt] = crc >> 8;
  frame[kCrcAt + 1] = uint8_t(crc);
  // COBS in place: each zero becomes the distance to the next.
  for (uint8_t at = kEnd - 1, next = kEnd; at > 0; --at) {
    if (frame[at] != 0) continue;
    frame[at] = next - at;
    next = at;
  }
  transmit(frame, sizeof frame);
}

class FrameReader {
 public:
  // True when the byte ends a sound frame, which can be read until the next byte.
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

  Kind kind() const { return Kind(bytes_[1]); }
  uint8_t bad_frames() const { return bad_frames_; }

  template <typename Message>
  bool read(Message& message) const {
    if (kind() != Message::kKind || size_ != sizeof message + kOverhead) return false;
    memcpy(&message, bytes_ + 2, sizeof message);
    return true;
  }

 private:
  static constexpr uint8_t kOverhead = 4, kCapacity = sizeof(Configure) + kOverhead;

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

  uint8_t bytes_[kCapacity] = {};
  uint8_t filled_ = 0, size_ = 0, bad_frames_ = 0;
};
