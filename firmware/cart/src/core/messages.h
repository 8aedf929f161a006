// Generated from rlrobot.link.messages by firmware/generate.py.
#pragma once

#include <stdint.h>

constexpr uint8_t kVersion = 4;
constexpr uint32_t kBaud = 500000;
constexpr int16_t kFullDuty = 800;

namespace core {

enum class Action : uint8_t {
  Restart = 0,
  Stop = 1,
  Clear = 2,
  Play = 3,
};

enum class Fault : uint8_t {
  None = 0,
  Silence = 1,
};

enum Flag : uint8_t {
  kSwitchA = 1,
  kSwitchB = 2,
  kStopButton = 4,
  kHomed = 8,
  kHot = 16,
  kLocated = 32,
};

struct __attribute__((packed)) Hello {
  static constexpr uint8_t kKind = 1;
  uint8_t version;
  uint8_t bridge;
  uint32_t policy;
  uint8_t build[21];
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
};

struct __attribute__((packed)) Configure {
  static constexpr uint8_t kKind = 4;
  uint8_t period_ms;
  uint8_t late_ms;
  int16_t max_command;
  uint8_t resumes;
};

struct __attribute__((packed)) Request {
  static constexpr uint8_t kKind = 5;
  uint8_t number;
  uint8_t action;
};

struct __attribute__((packed)) Drive {
  static constexpr uint8_t kKind = 6;
  uint16_t sequence;
  int16_t duty;
};

struct __attribute__((packed)) Ping {
  static constexpr uint8_t kKind = 7;
};

struct __attribute__((packed)) Echo {
  static constexpr uint8_t kKind = 8;
  uint16_t sequence;
};

}  // namespace core
