// How far an angle sensor's latest count can be believed.
#pragma once

#include <stdint.h>

enum class Sight : uint8_t {
  Clear,
  Regained,  // The count may jump, to make up for what it missed.
  InGap,     // The count is a guess, where the sensor is known to be blind.
  NoWiper,   // From here on, the count is held.
  NoMagnet,
  NoAnswer,
};
