// rlrobot's cart firmware, for the Uno R3 and the classic Nano. pins.h has the wiring.
#include "pins.h"

static void transmit(const uint8_t* bytes, uint8_t size) { Serial.write(bytes, size); }

static Controller controller(transmit, TWO_PWM_INPUTS);

void setup() {
  pins::begin();
  Serial.begin(kBaud);
}

void loop() {
  pins::wait();
  Sample sample;
  if (pins::sample(sample)) {
    controller.tick(sample);
  } else if (!controller.receive(Serial.read(), pins::microseconds_since_sample())) {
    return;
  }
  pins::drive(controller.duty());
  pins::show(controller.led(), controller.cue());
}
