// A policy for a robot of your own, written by `rlrobot flash --header`. C99 or C++.
// Call rlrobot_policy() every RLROBOT_PERIOD_MS.
#pragma once

$constants
enum { RLROBOT_FEATURES = RLROBOT_SENSORS, RLROBOT_STAGES = 1 };

$runtime
$tables
// A whole number that sorts as the float does. The edges are kept so.
static inline int32_t rlrobot_ordered(float number) {
  int32_t bits;
  memcpy(&bits, &number, sizeof bits);
  return bits < 0 ? -(bits & 0x7FFFFFFFL) : bits;
}

// The sensors are: $sensors.
// The commands come in the order of the simulator's.
static inline void rlrobot_policy(const float* sensors, float* commands) {
  const int32_t* edges = rlrobot_edges;
  uint16_t box = 0;
  for (uint8_t axis = 0; axis < RLROBOT_SENSORS; ++axis) {
    const uint16_t bins = (uint16_t)RLROBOT_EDGE(rlrobot_bins + axis), count = (uint16_t)(bins - 1);
    box = (uint16_t)(box * bins + rlrobot_bin(edges, count, rlrobot_ordered(sensors[axis])));
    edges += count;
  }
  const int32_t* chosen = rlrobot_commands + RLROBOT_COMMANDS * RLROBOT_BYTE(rlrobot_actions + box);
  for (uint8_t channel = 0; channel < RLROBOT_COMMANDS; ++channel) {
    const int32_t bits = RLROBOT_EDGE(chosen + channel);
    memcpy(commands + channel, &bits, sizeof bits);
  }
}
