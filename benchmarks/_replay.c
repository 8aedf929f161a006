// Answers readings with what policy.h makes of them: on an Uno's serial line, or else on stdio.
#include "policy.h"

#ifdef __AVR__
#include <avr/io.h>

static int get(void) {
  loop_until_bit_is_set(UCSR0A, RXC0);
  return UDR0;
}

static void put(uint8_t byte) {
  loop_until_bit_is_set(UCSR0A, UDRE0);
  UDR0 = byte;
}
#else
#include <stdio.h>
#define get getchar
#define put putchar
#endif

#pragma pack(push, 1)
static struct {
  int32_t position, angle;
  uint8_t ticks;  // 0 begins a run
} reading;

static struct {
  int32_t features[RLROBOT_FEATURES];
  int16_t duty;          // of a controller that goes on whatever happens
  int16_t guarded_duty;  // of rlrobot_step
  uint8_t outcome;
} answer;
#pragma pack(pop)

int main(void) {
  static rlrobot_controller heedless, guarded;
#ifdef __AVR__
  UCSR0B = _BV(RXEN0) | _BV(TXEN0);  // at a megabaud
#endif
  for (;;) {
    for (uint8_t at = 0; at < sizeof reading; ++at) {
      const int byte = get();
      if (byte < 0) return 0;
      ((uint8_t*)&reading)[at] = (uint8_t)byte;
    }
    if (reading.ticks == 0) {
      rlrobot_reset(&heedless);
      rlrobot_reset(&guarded);
      reading.ticks = 1;
    }
    const int32_t from_upright = rlrobot_from_upright(&heedless, reading.angle);
    answer.duty = rlrobot_choose(&heedless, reading.position, from_upright, reading.ticks);
    answer.guarded_duty = rlrobot_step(&guarded, reading.position, reading.angle, reading.ticks);
    answer.outcome = (uint8_t)guarded.outcome;
    memcpy(answer.features, heedless.features, sizeof answer.features);
    for (uint8_t at = 0; at < sizeof answer; ++at) put(((uint8_t*)&answer)[at]);
  }
}
