// Tells a person's click from a button that is held, stuck or shorted, and from noise.
#pragma once

#include <stdint.h>

class StartButton {
 public:
  enum class Event : uint8_t { None, Press, Click };

  // Each millisecond. A click is a rest, a short press and a release, and comes on the release.
  Event update(bool closed) {
    if (lasted_ms_ <= kLongestPressMs) ++lasted_ms_;
    bounce_ms_ = closed == pressed_ ? 0 : bounce_ms_ + 1;
    if (bounce_ms_ < kBounceMs) return Event::None;
    const uint16_t lasted_ms = lasted_ms_;
    lasted_ms_ = bounce_ms_ = 0;
    pressed_ = closed;
    if (!pressed_) return armed_ && lasted_ms <= kLongestPressMs ? Event::Click : Event::None;
    armed_ = lasted_ms >= kRestMs;
    return Event::Press;
  }

  // The present press will not count as a click.
  void disarm() { armed_ = false; }

 private:
  static constexpr uint8_t kBounceMs = 30;
  static constexpr uint16_t kRestMs = 500, kLongestPressMs = 2000;

  uint16_t lasted_ms_ = 0;
  uint8_t bounce_ms_ = 0;
  bool pressed_ = false, armed_ = false;
};
