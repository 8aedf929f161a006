// The wiring, by Arduino's pin numbers.
#pragma once

#include "src/boards/atmega328p.h"

namespace pins {

using board::Pin;

using CartA = Pin<2>;  // the encoders
using CartB = Pin<3>;
using PoleA = Pin<4>;
using PoleB = Pin<5>;
using Direction = Pin<8>;    // of a bridge with PWM and direction inputs
using Pwm = Pin<9>;          // the bridge's only PWM input, or its forward one
using ReversePwm = Pin<10>;  // of a bridge with two PWM inputs
using Cue = Pin<12>;         // for an LED or a buzzer: high while a controller drives
using Led = Pin<13>;         // the board's own, which blinks when it needs the user
using SwitchA = Pin<A0>;     // end switches, normally closed to ground, in either order
using SwitchB = Pin<A1>;
using Stop = Pin<A2>;   // the stop button's sense contact, normally closed to ground
using Start = Pin<A3>;  // normally open to ground: runs the built-in policy, if there is one

}  // namespace pins
