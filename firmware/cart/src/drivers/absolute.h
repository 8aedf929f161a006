// Angle sensors that are read each millisecond. Include the board's headers first.
// Each count goes on over whole turns, as an encoder's does, and starts at the sensor's own zero.
#pragma once

#include "../core/numbers.h"
#include "sight.h"

// The shortest way from one place on a circle of `kTurn` to another.
template <int16_t kTurn>
COMPACT int16_t shortest_way(int16_t from, int16_t to) {
  const int16_t way = to - from;
  return way > kTurn / 2 ? way - kTurn : way < -kTurn / 2 ? way + kTurn : way;
}

class AbsoluteSensor {
 public:
  static constexpr bool listens_to(uint8_t) { return false; }
  void update() {}
  uint16_t count() const { return count_; }
  Sight sight() const { return sight_; }

 protected:
  uint16_t count_ = 0;
  int16_t place_ = 0;
  Sight sight_ = Sight::Clear;
};

// No register is ever written, so the chip's one-time memory is safe. ANGLE has hysteresis at its
// wrap, so this reads RAW ANGLE, which follows STATUS.
class As5600 : public AbsoluteSensor {
 public:
  void begin() { i2c::begin(); }

  void poll() {
    uint8_t bytes[3];
    if (!i2c::read(kAddress, kStatus, bytes, sizeof bytes)) {
      sight_ = Sight::NoAnswer;
    } else if (!(bytes[0] & kMagnetFound)) {
      sight_ = Sight::NoMagnet;
    } else {
      const int16_t place = (bytes[1] & 0x0F) << 8 | bytes[2];
      count_ += shortest_way<4096>(place_, place);
      place_ = place;
      sight_ = sight_ > Sight::Regained ? Sight::Regained : Sight::Clear;
    }
  }

 private:
  static constexpr uint8_t kAddress = 0x36, kStatus = 0x0B, kMagnetFound = 0x20;
};

// A track of 345 degrees, whose wiper floats over the rest of the turn. There the shaft is taken to
// keep its speed. The count is the sum of the last four readings, which halves their noise.
template <uint8_t kWiper>
class Potentiometer : public AbsoluteSensor {
 public:
  void begin() {}

  COMPACT void poll() {
    const int16_t reading = board::AnalogPin<kWiper>::read();
    const int16_t place = reading < kFloating ? see(reading) : guess();
    steps_ += shortest_way<kTurn>(place_, place);
    place_ = place;
    oldest_ = (oldest_ + 1) % kSummed;
    count_ += steps_ - history_[oldest_];
    history_[oldest_] = steps_;
  }

 private:
  static constexpr int16_t kTurn = 1068, kFloating = 1016, kNearGap = 16;  // in steps
  static constexpr uint8_t kSummed = 4;

  int16_t see(int16_t reading) {
    const int16_t way = sight_ > Sight::Regained ? 0 : shortest_way<kTurn>(place_, reading);
    speed_ += (within(way, kNearGap) * 128 - speed_) >> 3;
    if (catching_up_) --catching_up_;
    sight_ = catching_up_ ? Sight::Regained : Sight::Clear;
    return reading;
  }

  int16_t guess() {
    const int16_t from_end = shortest_way<kTurn>(0, place_);
    if (sight_ < Sight::InGap) {
      const bool at_gap = from_end > kFloating - kTurn - kNearGap && from_end < kNearGap;
      sight_ = at_gap ? Sight::InGap : Sight::NoWiper;
      guessed_ = at_gap ? from_end * 128 : 0;
    }
    catching_up_ = kSummed + 1;
    if (sight_ == Sight::NoWiper) return place_;
    guessed_ = between<int16_t>((kFloating - kTurn) * 128, guessed_ + speed_, -128);
    return kTurn + (guessed_ >> 7);
  }

  uint16_t steps_ = 0, history_[kSummed] = {};
  int16_t speed_ = 0, guessed_ = 0;  // in 128ths of a step: a millisecond, and from the turn's end
  uint8_t oldest_ = 0, catching_up_ = 0;
};
