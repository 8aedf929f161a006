// A `$task` policy, written by `rlrobot flash --header`. C99 or C++, in integers, with no library.
//
//     rlrobot_controller controller;
//     rlrobot_reset(&controller);  // before each run
//     // Then every RLROBOT_PERIOD_MS:
//     int16_t duty = rlrobot_step(&controller, position, angle, 1);
//
// `position` is in encoder counts from mid-rail, and `angle` in counts from hanging, with any
// number of whole turns. Positive duty, in parts of RLROBOT_FULL_DUTY, must raise `position`.
// `angle` must rise as an upright pole leans that way. Once the run is over, `controller.outcome`
// says why, and the duty is 0 until the next reset. End switches and other guards are up to you.
#ifndef RLROBOT_POLICY_H
#define RLROBOT_POLICY_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef __AVR__
#include <avr/pgmspace.h>
#define RLROBOT_IN_FLASH PROGMEM
#define RLROBOT_BYTE(address) pgm_read_byte(address)
#define RLROBOT_EDGE(address) ((int32_t)pgm_read_dword(address))
// Left to itself, avr-gcc folds no gain, multiplies 16-bit halves in 32 bits and spills registers.
#define RLROBOT_FOLDED static inline __attribute__((always_inline))
#define RLROBOT_APART static __attribute__((noinline, unused))
#else
#define RLROBOT_IN_FLASH
#define RLROBOT_BYTE(address) (*(address))
#define RLROBOT_EDGE(address) (*(address))
#define RLROBOT_FOLDED static inline
#define RLROBOT_APART static inline
#endif

$constants

enum { RLROBOT_FEATURES = 6 };  // position, velocity, angle, sway, lean, push

typedef enum {
  RLROBOT_RUNNING,
  RLROBOT_FELL,     // or the cart reached the end of its travel
  RLROBOT_GAVE_UP,  // swinging did not bring the pole to stand
} rlrobot_outcome;

typedef struct {
  rlrobot_outcome outcome;
  bool begun;
  uint8_t stage, action, ticks_left, patience_left;
  uint16_t upright_ticks, swinging_ticks;
  int32_t last_watched;
  int32_t whole_turns;  // in counts
  int32_t angle, sway, trim;
  int32_t features[RLROBOT_FEATURES];
} rlrobot_controller;

// A stage takes over where each |feature| is within `enter`, until one leaves `stay`.
typedef struct {
  int32_t enter[RLROBOT_FEATURES], stay[RLROBOT_FEATURES];
  uint16_t bins[RLROBOT_FEATURES];
  const int32_t* edges;    // axis after axis; a value on an edge is in the box above it
  const uint8_t* actions;  // a bit for each box, row by row, from the lowest bit
  int16_t duties[2];
  uint8_t ticks;  // how long an action is held
  // Once feature `watched` has not changed for `patience` ticks, the action stays until it does.
  uint8_t watched, patience;
} rlrobot_stage;

$tables

// Arithmetic. Every division rounds toward zero.

RLROBOT_FOLDED uint32_t rlrobot_size(int32_t number) {
  return number < 0 ? 0 - (uint32_t)number : (uint32_t)number;
}

RLROBOT_APART uint32_t rlrobot_share(uint16_t high, uint16_t low, uint16_t fraction) {
  return (uint32_t)high * fraction + ((uint32_t)low * fraction >> 16);
}

// number x gain / 65536, in halves: a 64-bit product is several times slower on an AVR.
RLROBOT_FOLDED int32_t rlrobot_times(int32_t number, int32_t gain) {
  const uint32_t size = rlrobot_size(number), factor = rlrobot_size(gain);
  const uint32_t product = size * (uint16_t)(factor >> 16) +
                           rlrobot_share((uint16_t)(size >> 16), (uint16_t)size, (uint16_t)factor);
  return (int32_t)((number ^ gain) < 0 ? 0 - product : product);
}

// avr-gcc would call its division, which takes 600 cycles.
static inline int32_t rlrobot_half(int32_t number) { return (number + (number < 0)) >> 1; }

static inline int32_t rlrobot_over(int32_t number, uint8_t ticks) {
  return ticks == 1 ? number : number / ticks;
}

// This cart's counts as those of the cart that the policy was trained for. 1 is 2^32 in `ratio`.
#define RLROBOT_CONVERTED(counts, ratio) \
  ((ratio) == 1LL << 32 ? (counts) : (int32_t)(((counts) * (ratio) + (1LL << 31)) >> 32))

static inline int32_t rlrobot_shortest(int32_t angle) {
  if (rlrobot_size(angle) <= RLROBOT_TURN / 2) return angle;
  return ((angle + RLROBOT_TURN / 2) & (RLROBOT_TURN - 1)) - RLROBOT_TURN / 2;
}

static inline int32_t rlrobot_cosine(int32_t angle) {
  const int32_t level = 65536 - (int32_t)(rlrobot_size(angle) >> 4);
  return rlrobot_times(level, (3 * 65536 - rlrobot_times(level, level)) >> 1);
}

// In counts, within half a turn. Remembering the turns spares a division.
static inline int32_t rlrobot_from_upright(rlrobot_controller* self, int32_t from_hanging) {
  while (from_hanging > self->whole_turns) self->whole_turns += RLROBOT_COUNTS_PER_REV;
  while (from_hanging <= self->whole_turns - RLROBOT_COUNTS_PER_REV) {
    self->whole_turns -= RLROBOT_COUNTS_PER_REV;
  }
  return from_hanging - self->whole_turns + RLROBOT_COUNTS_PER_REV / 2;
}

// The estimator, as in rlrobot/tasks/cart_estimator.py. Angles are in RLROBOT_TURNths of a turn.

RLROBOT_APART void rlrobot_observe(rlrobot_controller* self, int32_t position, int32_t measured,
                                   uint8_t ticks) {
  int32_t* features = self->features;
  const int32_t moved = position - features[0], turned = rlrobot_shortest(measured - features[2]);
  features[0] = position;
  features[2] = measured;
  if (!self->begun) {
    self->angle = features[4] = measured;
    return;
  }
  features[1] = rlrobot_over(moved * RLROBOT_VELOCITY_SCALE, ticks);
  const int32_t reach = rlrobot_cosine(rlrobot_shortest(measured - rlrobot_half(turned)));
  const int32_t carried = rlrobot_times(rlrobot_times(moved, RLROBOT_ANGLE_PER_CART_COUNT), reach);
  if (rlrobot_size(measured) < RLROBOT_UPRIGHT && rlrobot_size(self->angle) < RLROBOT_UPRIGHT &&
      ticks <= RLROBOT_MAX_BRIDGED_TICKS) {
    for (; ticks > 0; --ticks) {
      const int32_t pull = rlrobot_times(self->angle - self->trim, RLROBOT_FALLING);
      self->angle += self->sway + rlrobot_half(pull);
      self->sway += pull;
    }
    self->angle -= carried;
    const int32_t error = measured - self->angle;
    self->angle += rlrobot_times(error, RLROBOT_ANGLE_GAIN);
    self->sway += rlrobot_times(error, RLROBOT_SWAY_GAIN);
    if (rlrobot_size(measured) < RLROBOT_STEADY) {
      self->trim += rlrobot_times(error, RLROBOT_TRIM_GAIN);
      if (self->trim > RLROBOT_MAX_TRIM) self->trim = RLROBOT_MAX_TRIM;
      if (self->trim < -RLROBOT_MAX_TRIM) self->trim = -RLROBOT_MAX_TRIM;
    }
  } else {
    self->angle = measured;
    self->sway = rlrobot_over(turned + carried, ticks);
  }
  features[3] = self->sway;
  features[4] = self->angle - self->trim + rlrobot_times(self->sway, RLROBOT_FALL_TICKS);
  features[5] = self->action ? 1 : -1;
}

// The player, as in rlrobot/learning/player.py.

RLROBOT_APART bool rlrobot_within(const int32_t* features, const int32_t* bounds) {
  for (uint8_t axis = 0; axis < RLROBOT_FEATURES; ++axis) {
    if ((int32_t)rlrobot_size(*features++) > *bounds++) return false;
  }
  return true;
}

static inline uint8_t rlrobot_less(uint8_t left, uint8_t ticks) {
  return (uint8_t)(left > ticks ? left - ticks : 0);
}

static inline uint16_t rlrobot_bin(const int32_t* edges, uint16_t count, int32_t value) {
  uint16_t low = 0;
  while (low < count) {
    const uint16_t middle = (uint16_t)((low + count) / 2);
    if (value >= RLROBOT_EDGE(edges + middle)) {
      low = (uint16_t)(middle + 1);
    } else {
      count = middle;
    }
  }
  return low;
}

RLROBOT_APART uint8_t rlrobot_look_up(const rlrobot_stage* stage, const int32_t* features) {
  const int32_t* edges = stage->edges;
  uint32_t box = 0;
  for (uint8_t axis = 0; axis < RLROBOT_FEATURES; ++axis) {
    const uint16_t bins = stage->bins[axis], count = (uint16_t)(bins - 1);
    if (count == 0) continue;
    box = box * bins + rlrobot_bin(edges, count, features[axis]);
    edges += count;
  }
  return (RLROBOT_BYTE(stage->actions + box / 8) >> (box % 8)) & 1;
}

// The policy's duty, whatever has happened. `from_upright` is in counts, within half a turn.
static inline int16_t rlrobot_choose(rlrobot_controller* self, int32_t position,
                                     int32_t from_upright, uint8_t ticks) {
  const int32_t counts = RLROBOT_CONVERTED(from_upright, RLROBOT_POLE_RATIO);
  rlrobot_observe(self, RLROBOT_CONVERTED(position, RLROBOT_CART_RATIO),
                  rlrobot_shortest(rlrobot_times(counts, RLROBOT_ANGLE_PER_COUNT)), ticks);

  uint8_t chosen = RLROBOT_STAGES - 1;
  const rlrobot_stage* stage = rlrobot_stages + chosen;
  for (; chosen > 0; --chosen, --stage) {
    if (rlrobot_within(self->features, chosen <= self->stage ? stage->stay : stage->enter)) break;
  }
  const bool goes_on = self->begun && chosen == self->stage;
  const int32_t watched = self->features[stage->watched];
  const bool is_still = goes_on && watched == self->last_watched;
  self->begun = true;
  self->last_watched = watched;
  self->patience_left = is_still ? rlrobot_less(self->patience_left, ticks) : stage->patience;
  self->ticks_left = rlrobot_less(self->ticks_left, ticks);
  const bool insists = stage->patience && !self->patience_left;
  if (!goes_on || (!self->ticks_left && !insists)) {
    self->stage = chosen;
    self->ticks_left = stage->ticks;
    self->action = rlrobot_look_up(stage, self->features);
  }
  return stage->duties[self->action];
}

static inline rlrobot_outcome rlrobot_judge(rlrobot_controller* self, int32_t position,
                                            int32_t from_upright, uint8_t ticks) {
  const bool upright = rlrobot_size(from_upright) < RLROBOT_FALLEN_COUNTS;
  if (rlrobot_size(position) >= RLROBOT_END_COUNTS) return RLROBOT_FELL;
  if (!RLROBOT_SWINGS_UP) return upright ? RLROBOT_RUNNING : RLROBOT_FELL;
  if (!upright) self->upright_ticks = 0;
  if (self->upright_ticks >= RLROBOT_STANDING_TICKS) {
    self->swinging_ticks = 0;
    return RLROBOT_RUNNING;
  }
  if (upright) self->upright_ticks = (uint16_t)(self->upright_ticks + ticks);
  self->swinging_ticks = (uint16_t)(self->swinging_ticks + ticks);
  return self->swinging_ticks > RLROBOT_PATIENCE_TICKS ? RLROBOT_GAVE_UP : RLROBOT_RUNNING;
}

// What a sketch calls.

static inline void rlrobot_reset(rlrobot_controller* self) { memset(self, 0, sizeof *self); }

// `ticks` counts the periods since the last call: 1, or 2 after a missed reading.
static inline int16_t rlrobot_step(rlrobot_controller* self, int32_t position, int32_t angle,
                                   uint8_t ticks) {
  if (self->outcome != RLROBOT_RUNNING) return 0;
  if (ticks == 0) ticks = 1;
  angle = rlrobot_from_upright(self, angle);
  self->outcome = rlrobot_judge(self, position, angle, ticks);
  return self->outcome == RLROBOT_RUNNING ? rlrobot_choose(self, position, angle, ticks) : 0;
}

#endif
