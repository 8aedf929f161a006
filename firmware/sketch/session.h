// The channels that a sketch has declared, and its conversation with the host.
#pragma once

#include <math.h>

#include "../cart/src/core/session.h"
#include "messages.h"

namespace sketch {

constexpr uint8_t kMaxSensors = uint8_t(Constant::MaxSensors);
constexpr uint8_t kMaxCommands = uint8_t(Constant::MaxCommands);

struct Sensor {
  const char* name;
  void (*function)();
  float (*call)(void (*function)());  // knows its real type
};

struct Command {
  const char* name;
  float low, high;
  void (*write)(float);
  int16_t duty;

  void drive(int16_t new_duty) {
    const float full = high > -low ? high : -low;
    duty = new_duty;
    write(duty == 0 ? 0 : between(low, full * duty / kFullDuty, high));
  }
};

// It counts past its room, so that the host can say what is wrong.
template <typename Item, uint8_t kRoom>
struct List {
  Item items[kRoom];
  uint8_t declared;

  void add(const Item& item) {
    if (declared < kRoom) items[declared] = item;
    ++declared;
  }
  uint8_t size() const { return declared < kRoom ? declared : kRoom; }
  Item* begin() { return items; }
  Item* end() { return items + size(); }
};

// All zeros before any constructor runs.
static struct Channels {
  List<Sensor, kMaxSensors> sensors;
  List<Command, kMaxCommands> commands;

  void add(const Sensor& sensor) { sensors.add(sensor); }
  void add(const Command& command) { commands.add(command); }

  // With no duties, all are off.
  void drive(const int16_t* duties) {
    for (Command& command : commands) {
      const int16_t duty = duties ? *duties++ : 0;
      if (duty != command.duty) command.drive(duty);
    }
  }

  void turn_off() {
    for (Command& command : commands) command.drive(0);
  }
} channels;

static class Session : public core::Session<Session, core::Configure, Drive> {
 public:
  void begin(uint16_t period_ms) {
    attach();
    period_ms_ = period_ms;
  }

  const int16_t* duty() const { return commanded() ? duties_ : nullptr; }

  void tick(bool keeps_its_timer) {
    if (!advance_clock()) return greet(hello());
    if (host_is_silent()) raise(Fault::Silence);
    if (!keeps_its_timer) raise(Fault::TimerTaken);
  }

  void follow_up(bool, uint16_t) {
    if (!configured_ || !period_is_over()) return;
    Status status = {};
    uint8_t* place = status.readings;
    for (const Sensor& sensor : channels.sensors) {
      const float reading = sensor.call(sensor.function);
      if (!isfinite(reading)) raise(Fault::NotANumber);
      place = put(place, reading);
    }
    place = status.duties;
    for (const Command& command : channels.commands) place = put(place, command.duty);
    status.duty = channels.commands.items[0].duty;
    report(status);
  }

  void trip() {
    raise(Fault::Tripped);
    channels.drive(nullptr);
  }

  void on_configure() {}
  void on_halt() {}
  void choose_duty() {}

  // The core keeps the deadline of one duty, which stands for all of these.
  void on_drive(const uint8_t* duties) {
    memcpy(duties_, duties, sizeof duties_);
    command(1);
  }

  void on_request(uint8_t action) {
    perform(action);
    if (action >= uint8_t(Constant::Describe)) describe(action - uint8_t(Constant::Describe));
  }

 private:
  template <typename Number>
  static uint8_t* put(uint8_t* place, Number number) {
    memcpy(place, &number, sizeof number);
    return place + sizeof number;
  }

  core::Hello hello() const {
    return {kVersion,
            uint8_t(Constant::Bridge),
            0,
            {uint8_t(period_ms_), uint8_t(period_ms_ >> 8), channels.sensors.declared,
             channels.commands.declared}};
  }

  static void describe(uint8_t index) {
    ChannelInfo info = {index, 0, 0, {}};
    const uint8_t sensors = channels.sensors.size();
    if (index >= sensors + channels.commands.size()) return;
    const char* name;
    if (index < sensors) {
      name = channels.sensors.items[index].name;
    } else {
      const Command& command = channels.commands.items[index - sensors];
      name = command.name, info.low = command.low, info.high = command.high;
    }
    strcpy(reinterpret_cast<char*>(info.name), name);
    core::send(info);
  }

  uint16_t period_ms_ = 0;
  int16_t duties_[kMaxCommands] = {};
} session;

}  // namespace sketch
