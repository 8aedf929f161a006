// The little arithmetic that avr-gcc has no standard library for.
#pragma once

#include <stdint.h>

#define ALWAYS_INLINE inline __attribute__((always_inline))
// For a method that is smaller out of line: an AVR then reaches its object through a pointer, in
// half the flash that a fixed address takes.
#ifdef __AVR__
#define COMPACT __attribute__((noinline, noclone))
#else
#define COMPACT
#endif

template <typename T>
ALWAYS_INLINE constexpr T magnitude(T value) {
  return value < 0 ? -value : value;
}

template <typename T>
ALWAYS_INLINE constexpr T between(T low, T value, T high) {
  return value < low ? low : value > high ? high : value;
}

template <typename T>
ALWAYS_INLINE constexpr T within(T value, T limit) {
  return between<T>(-limit, value, limit);
}

struct Range {
  int32_t low, high;

  void include(int32_t value) {
    if (value < low) low = value;
    if (value > high) high = value;
  }
  int32_t width() const { return high - low; }
};
