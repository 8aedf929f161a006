// The firmware's logic on the host: standard input is the serial line in, and a byte takes 1 ms.
// Every Drive is echoed. The controller hears the same bytes, and must keep to its duty cap.
#include <stdio.h>
#include <stdlib.h>

#include "pendulum/controller.h"

using core::Drive;
using namespace pendulum;

void core::transmit(const uint8_t* bytes, uint8_t size) { fwrite(bytes, 1, size, stdout); }

int main() {
  core::FrameReader<sizeof(Configure)> reader;
  Heat heat = {};
  Parking parking = {};
  Controller controller;
  controller.attach(heat, parking);
  Sample sample = {};
  for (int byte; (byte = getchar()) != EOF;) {
    Drive drive;
    if (reader.push(byte) && reader.read(drive)) core::send(drive);
    if (controller.receive(byte)) controller.handle_frame(0);
    sample.cart += controller.duty() / 50;
    controller.tick(sample);
    controller.follow_up(sample, 0);
    if (magnitude(controller.duty()) > kFullDuty / 2) abort();
  }
}
