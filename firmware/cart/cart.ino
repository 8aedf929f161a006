// rlrobot's cart firmware, for the Uno R3 and the classic Nano. pins.h has the wiring.
#include "options.h"
#include "pins.h"
#include "src/boards/uart.h"
#include "src/core/loop.h"
#include "src/drivers/bridges.h"
#include "src/drivers/quadrature.h"
#include "src/pendulum/controller.h"

static Motor<BRIDGE<pins::Pwm, pins::ReversePwm, pins::Direction>> motor;
static Quadrature<pins::CartA, pins::CartB> cart_encoder;
static Quadrature<pins::PoleA, pins::PoleB> pole_encoder;
static pendulum::Heat heat BOARD_SURVIVES_RESET;
static pendulum::Controller controller;

BOARD_ON_EDGE_D2_D3 { cart_encoder.update(); }
BOARD_ON_EDGE_D4_TO_D7 { pole_encoder.update(); }

static pendulum::Sample read_sensors() {
  pendulum::Sample sample;
  BOARD_ATOMIC {
    sample.cart = cart_encoder.count();
    sample.pole = pole_encoder.count();
  }
  sample.contacts = board::levels<pins::SwitchA, pins::SwitchB, pins::Stop>();
  sample.start = !pins::Start::is_high();
  return sample;
}

void setup() {
  controller.attach(motor.kKind, heat);
  motor.begin();
  board::make_outputs<pins::Cue, pins::Led>();
  board::pull_up<pins::CartA, pins::CartB, pins::PoleA, pins::PoleB>();
  board::pull_up<pins::SwitchA, pins::SwitchB, pins::Stop, pins::Start>();
  cart_encoder.begin();
  pole_encoder.begin();
  core::begin();
}

void loop() {
  if (!core::serve(controller, motor, read_sensors)) return;
  pins::Led::set(controller.led());
  pins::Cue::set(controller.cue());
}
