// rlrobot's cart firmware, for the Uno R3 and the classic Nano. pins.h has the wiring.
#include "pins.h"

static Heat heat __attribute__((section(".noinit")));
static Controller controller;

// In the place of Arduino's, whose millis() and analog set-up would only fill the flash.
void init() {}

void setup() {
  controller.attach(uart::transmit, TWO_PWM_INPUTS, heat);
  pins::begin();
  uart::begin();
}

void loop() {
  pins::wait();
  Sample sample;
  if (pins::sample(sample)) {
    controller.tick(sample);
    pins::drive(controller.duty());
    controller.follow_up(sample, pins::microseconds_since_sample());
  } else if (controller.receive(uart::incoming.pop())) {
    controller.obey(pins::microseconds_since_sample());
  } else {
    return;
  }
  pins::drive(controller.duty());
  pins::show(controller.led(), controller.cue());
}
