// Generated from rlrobot.link.sketch_messages by firmware/generate.py.
#pragma once

#include "../cart/src/core/messages.h"

namespace sketch {

enum class Fault : uint8_t {
  None = 0,
  Silence = 1,
  Tripped = 2,
  NotANumber = 3,
  TimerTaken = 4,
};

enum class Constant : uint8_t {
  MaxSensors = 8,
  MaxCommands = 4,
  Describe = 128,
  Bridge = 255,
};

struct __attribute__((packed)) Status {
  static constexpr uint8_t kKind = 2;
  uint16_t sequence;
  uint32_t time_ms;
  int16_t duty;
  uint16_t delay_10us;
  uint16_t load_squared;
  uint8_t fault;
  uint8_t acknowledged;
  uint8_t bad_frames;
  uint8_t duties[8];
  uint8_t readings[32];
};

struct __attribute__((packed)) Drive {
  static constexpr uint8_t kKind = 6;
  uint16_t sequence;
  uint8_t duty[8];
};

struct __attribute__((packed)) ChannelInfo {
  static constexpr uint8_t kKind = 3;
  uint8_t index;
  float low;
  float high;
  uint8_t name[32];
};

}  // namespace sketch
