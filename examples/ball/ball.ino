// A fan lifts a ball in a tube. An analog rangefinder on A0 gives 5 V a metre, and pin 9 switches
// the fan's MOSFET, whose gate has a resistor to ground.
//
//   rlrobot flash --port PORT --sketch ball
#include "rlrobot.h"

constexpr int kRangefinder = A0, kFan = 9, kPeriodMs = 50;

float height_m, earlier_height_m;

float read_height() {
  earlier_height_m = height_m;
  height_m = analogRead(kRangefinder) / 1024.0;
  if (height_m > 0.95) rlrobot::trip();  // about to leave the tube
  return height_m;
}

float read_speed() { return (height_m - earlier_height_m) * 1000 / kPeriodMs; }

void set_fan(float share) { analogWrite(kFan, share * 255); }

// As in the simulator's DeviceSpec, and in its order. Sensors are read in this order too.
rlrobot::Sensor height("height_m", read_height);
rlrobot::Sensor speed("speed_m_s", read_speed);
rlrobot::Command fan("fan", 0, 1, set_fan);

void setup() {
  pinMode(kFan, OUTPUT);
  rlrobot::begin(kPeriodMs);
}

void loop() { rlrobot::serve(); }
