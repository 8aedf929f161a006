// The table runtime: plays a policy's stages on integer features, as rlrobot/learning/player.py
// does. C99 or C++. A policy's header holds a copy, after its RLROBOT_FEATURES and RLROBOT_STAGES.

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef __AVR__
#include <avr/pgmspace.h>
#define RLROBOT_IN_FLASH PROGMEM
#define RLROBOT_BYTE(address) pgm_read_byte(address)
#define RLROBOT_EDGE(address) ((int32_t)pgm_read_dword(address))
// Left to itself, avr-gcc folds no gain, multiplies 16-bit halves in 32 bits and spills registers.
#define RLROBOT_INLINE static inline __attribute__((always_inline))
#define RLROBOT_NOINLINE static __attribute__((noinline, unused))
#else
#define RLROBOT_IN_FLASH
#define RLROBOT_BYTE(address) (*(address))
#define RLROBOT_EDGE(address) (*(address))
#define RLROBOT_INLINE static inline
#define RLROBOT_NOINLINE static inline
#endif

// A stage takes over where each |feature| is within `enter`, until one leaves `stay`.
typedef struct {
  int32_t enter[RLROBOT_FEATURES], stay[RLROBOT_FEATURES];
  uint16_t bins[RLROBOT_FEATURES];
  const int32_t* edges;    // axis after axis; a value on an edge is in the box above it
  const uint8_t* actions;  // box after box, row by row, from the lowest bit
  uint8_t bits;            // for each box: 1 or 2
  int16_t duties[3];
  uint8_t ticks;     // how long an action is held
  bool is_fallback;  // whether `stay` is enough for it to take over from a later stage
} rlrobot_stage;

// All zeros at the start of a run.
typedef struct {
  bool begun;
  uint8_t stage, ticks_left;
  int16_t duty;
} rlrobot_player;

RLROBOT_INLINE uint32_t rlrobot_abs(int32_t number) {
  return number < 0 ? 0 - (uint32_t)number : (uint32_t)number;
}

RLROBOT_NOINLINE bool rlrobot_within(const int32_t* features, const int32_t* bounds) {
  for (uint8_t axis = 0; axis < RLROBOT_FEATURES; ++axis) {
    if ((int32_t)rlrobot_abs(*features++) > *bounds++) return false;
  }
  return true;
}

static inline uint8_t rlrobot_count_down(uint8_t left, uint8_t ticks) {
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

RLROBOT_NOINLINE uint8_t rlrobot_look_up(const rlrobot_stage* stage, const int32_t* features) {
  const int32_t* edges = stage->edges;
  uint32_t box = 0;
  for (uint8_t axis = 0; axis < RLROBOT_FEATURES; ++axis) {
    const uint16_t bins = stage->bins[axis], count = (uint16_t)(bins - 1);
    if (count == 0) continue;
    box = box * bins + rlrobot_bin(edges, count, features[axis]);
    edges += count;
  }
  if (stage->bits == 2) box *= 2;
  return (uint8_t)(RLROBOT_BYTE(stage->actions + box / 8) >> (box % 8) & (stage->bits | 1));
}

// The last stage that applies.
static inline uint8_t rlrobot_find_stage(const rlrobot_player* self, const rlrobot_stage* stages,
                                         const int32_t* features) {
  uint8_t index = RLROBOT_STAGES - 1;
  for (const rlrobot_stage* stage = stages + index; index > 0; --index, --stage) {
    const bool stays = stage->is_fallback ? index <= self->stage : index == self->stage;
    if (rlrobot_within(features, stays ? stage->stay : stage->enter)) break;
  }
  return index;
}

// The duty of stage `index`. With `keep_action`, a stage that continues does not choose again.
static inline int16_t rlrobot_play(rlrobot_player* self, const rlrobot_stage* stages, uint8_t index,
                                   const int32_t* features, uint8_t ticks, bool keep_action) {
  const rlrobot_stage* stage = stages + index;
  self->ticks_left = rlrobot_count_down(self->ticks_left, ticks);
  if (!self->begun || index != self->stage || (!self->ticks_left && !keep_action)) {
    self->begun = true;
    self->stage = index;
    self->ticks_left = stage->ticks;
    self->duty = stage->duties[rlrobot_look_up(stage, features)];
  }
  return self->duty;
}
