// The little arithmetic that avr-gcc has no standard library for.
#pragma once

#include <stdint.h>

template <typename T>
__attribute__((always_inline)) constexpr T magnitude(T value) {
  return value < 0 ? -value : value;
}

template <typename T>
__attribute__((always_inline)) constexpr T between(T low, T value, T high) {
  return value < low ? low : value > high ? high : value;
}

template <typename T>
__attribute__((always_inline)) constexpr T within(T value, T limit) {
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
