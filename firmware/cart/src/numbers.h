// The little arithmetic that avr-gcc has no standard library for.
#pragma once

#include <stdint.h>

template <typename T>
constexpr T magnitude(T value) {
  return value < 0 ? -value : value;
}

template <typename T>
constexpr T between(T low, T value, T high) {
  return value < low ? low : value > high ? high : value;
}

template <typename T>
constexpr T within(T value, T limit) {
  return between<T>(-limit, value, limit);
}
