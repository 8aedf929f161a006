// What travels in a frame, little-endian. rlrobot/link/messages.py is the host's side.
#pragma once

#include <stdint.h>

constexpr uint8_t kVersion = 2;
constexpr uint32_t kBaud = 500000;
constexpr int16_t kFullDuty = 800;

enum class Kind : uint8_t { Hello = 1, Status, Survey, Configure, Request, Drive, Ping, Echo };

enum class Action : uint8_t { Restart, Stop, Clear, Home, Centre, Calm, AskForLift, Report, Play };

// From Settling on, the board moves the cart by itself.
enum class Mode : uint8_t {
  Idle, Running, Settling, Nudging, Backing, SeekingHigh, SeekingLow, Launching, Sliding, Stopping,
  Centring, Zeroing, Calming
};

enum class Fault : uint8_t {
  None, Silence, StopButton, EndSwitch, Stall, CartJump, PoleJump, Hot, NoSwitch, WrongTravel,
  PoleStuck, PoleRestless, NotHomed, PoleFrozen, Fell, GaveUp, WrongWay, Coasts
};

enum Flag : uint8_t { kSwitchA = 1, kSwitchB = 2, kStopButton = 4, kHomed = 8, kHot = 16 };

enum Wiring : uint8_t { kCartReversed = 1, kPoleReversed = 2, kSwitchAIsHigh = 4 };

#pragma pack(push, 1)

struct Hello {
  static constexpr Kind kKind = Kind::Hello;
  uint8_t version;
  uint8_t two_pwm_inputs;
  uint32_t policy;
};

struct Status {
  static constexpr Kind kKind = Kind::Status;
  uint16_t sequence;
  uint32_t time_ms;
  int32_t position;
  int32_t angle;
  int16_t duty;
  uint16_t delay_10us;
  uint16_t load_squared;
  Mode mode;
  Fault fault;
  uint8_t flags;
  uint8_t acknowledged;
  uint8_t bad_frames;
};

struct Survey {
  static constexpr Kind kKind = Kind::Survey;
  int32_t span;
  uint8_t wiring;
};

// Lengths are in the cart encoder's counts, and duties in parts of kFullDuty.
struct Configure {
  static constexpr Kind kKind = Kind::Configure;
  uint8_t period_ms;
  uint8_t late_ms;
  int16_t max_command;
  int16_t creep_duty;
  int16_t stall_duty;
  int16_t dead_band;
  int16_t max_load;
  int32_t shortest_span;
  int32_t longest_span;
  int32_t brake_line;
  uint16_t braking_ms;
  uint16_t stall_ms;
  int16_t centimetre;
  int16_t cart_jump;
  int16_t coupling;
  int16_t launch_duty;
  int16_t launch_moved;
  int32_t longest_slide;
  int32_t revolution;
  uint16_t swing_ms;
  float creep_speed;
  float duty_per_speed;
  float servo_per_s;
  float swing_per_count;
};

struct Request {
  static constexpr Kind kKind = Kind::Request;
  uint8_t number;
  Action action;
};

struct Drive {
  static constexpr Kind kKind = Kind::Drive;
  uint16_t sequence;
  int16_t duty;
};

struct Echo {
  static constexpr Kind kKind = Kind::Echo;
  uint16_t sequence;
};

#pragma pack(pop)
