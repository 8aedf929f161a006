// An Uno in simavr, stepped by another program over standard input and output. No physics here.
//
//     harness FIRMWARE.hex [BOOTLOADER.hex]        A firmware of "-" leaves the chip blank.
//
// Each order gives the encoders' paths, the contacts and the bytes on their way in. The chip then
// runs until the order's end, the end of a frame, or just after an output pin changes, since the
// paths no longer hold then. rlrobot/link/emulator/chip.py is the other side.
//
// This program links simavr, which is under the GPL, version 3. It is built on the user's machine.

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <simavr/avr_extint.h>
#include <simavr/avr_ioport.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>
#include <simavr/sim_core.h>
#include <simavr/sim_hex.h>

enum { HZ = 16000000, BYTE_CYCLES = 352, EDGE_CYCLES = 80, POLL_CYCLES = 4000 };
enum { AFTER_CHANGE_CYCLES = 4000, CAPACITY = 4096, MAX_CHANGES = 256 };
enum { DDRB = 0x24, PORTB = 0x25, TCCR1A = 0x80, TCCR1B = 0x81, ICR1 = 0x86 };
enum { OCR1A = 0x88, OCR1B = 0x8A, MCUSR = 0x54, UCSR0A = 0xC0, UBRR0 = 0xC4 };
enum { WDTCSR = 0x60, WDIF = 0x80, WDIE = 0x40 };
enum { EXTERNAL_RESET = 2, BOOT_SECTION_STEP = 512, TIMER2_COMPA_VECTOR = 7 };
enum { UPSET_RESET = 1, UPSET_HANG, UPSET_DEAF_HANG, UPSET_BRANCH, UPSET_RETURN };

#pragma pack(push, 1)
typedef struct {
  double from, from_slope, to, to_slope;  // counts, and counts in the whole order's time
} path_t;

typedef struct {
  uint64_t end, bytes_arrive;
  path_t paths[2];
  uint8_t contacts, upset;
  uint16_t size;
} order_t;

typedef struct {
  uint64_t cycle;
  float d9, d10;  // the share of time that each is high
  uint8_t port_b;
  uint32_t since_tick;  // cycles since timer 2 last called for a sample
} outputs_t;

typedef struct {
  uint64_t cycle;
  uint16_t changes, size;
} reply_t;
#pragma pack(pop)

static avr_t *avr;
static avr_irq_t *uart, *port_c, *port_d;
static order_t order;
static uint64_t began, end, epoch, last_tick;
static int was_reset;

static int64_t counts[2];
static uint64_t last_edge[2];
static struct {
  uint64_t due;
  uint8_t value;
} incoming[CAPACITY];
static unsigned queued, delivered;
static uint64_t line_free;
static uint8_t outgoing[CAPACITY], last_byte;
static outputs_t outputs, changes[MAX_CHANGES];
static reply_t reply;
static struct {
  avr_io_write_t write;
  void *context;
} timer_clock;

static uint64_t now(void) { return epoch + avr->cycle; }
static uint64_t earlier(uint64_t a, uint64_t b) { return a < b ? a : b; }
static uint64_t later(uint64_t a, uint64_t b) { return a > b ? a : b; }

// Inputs

static void drive_port(char name, avr_irq_t *pins, uint8_t mask, uint8_t levels) {
  avr_ioport_external_t external = {.name = name, .mask = mask, .value = levels};
  avr_ioctl(avr, AVR_IOCTL_IOPORT_SET_EXTERNAL(name), &external);
  for (int pin = 0; pin < 8; pin++)
    if (mask >> pin & 1) avr_raise_irq(pins + pin, levels >> pin & 1);
}

static uint8_t encoder_levels(void) {
  static const uint8_t gray[] = {0, 1, 3, 2};
  return gray[counts[0] & 3] << 2 | gray[counts[1] & 3] << 4;
}

// Steps an encoder along its cubic, and returns the cycles until its next edge.
static uint64_t turn_encoder(int which) {
  const path_t *path = &order.paths[which];
  const double span = order.end - began, t = fmin((now() - began) / span, 1.1);
  const double rise = path->to - path->from;
  const double square = 3 * rise - 2 * path->from_slope - path->to_slope;
  const double cube = path->from_slope + path->to_slope - 2 * rise;
  const double at = path->from + t * (path->from_slope + t * (square + t * cube));
  const double slope = (path->from_slope + t * (2 * square + t * 3 * cube)) / span;
  const int64_t target = floor(at);
  if (target != counts[which] && now() >= last_edge[which] + EDGE_CYCLES) {
    counts[which] += target > counts[which] ? 1 : -1;
    last_edge[which] = now();
    drive_port('D', port_d, 0x3C, encoder_levels());
  }
  if (target != counts[which]) return EDGE_CYCLES;
  const double ahead = slope > 0 ? target + 1 - at : at - target;
  return later(EDGE_CYCLES, fmin(ahead / fabs(slope) + 1, POLL_CYCLES));
}

// The real watchdog resets the chip if its interrupt is not taken by the next time-out. simavr's
// waits for ever, unless it is made to forget the interrupt.
static void mend_watchdog(void) {
  static uint64_t clear_at;
  if (!(avr->data[WDTCSR] & WDIF)) clear_at = now();
  else if (now() - clear_at > HZ / 1000) avr->data[WDTCSR] &= ~WDIE;
}

static avr_cycle_count_t feed_inputs(avr_t *chip, avr_cycle_count_t when, void *unused) {
  mend_watchdog();
  uint64_t wait = earlier(turn_encoder(0), turn_encoder(1));
  if (delivered != queued && incoming[delivered % CAPACITY].due <= now())
    avr_raise_irq(uart + UART_IRQ_INPUT, incoming[delivered++ % CAPACITY].value);
  if (delivered != queued)
    wait = earlier(wait, later(incoming[delivered % CAPACITY].due, now() + 1) - now());
  if (now() < end) wait = earlier(wait, end - now());
  else wait = 1;  // a sleeping chip skips to its next timer
  return chip->cycle + wait;
}

// Outputs. simavr's PWM waveform is wrong, so timer 1 stays still and its registers are read.

static unsigned word(int address) { return avr->data[address] | avr->data[address + 1] << 8; }

static float share_high(int pin, int mode_shift, int compare) {
  const uint8_t a = avr->data[TCCR1A], b = avr->data[TCCR1B], mode = a >> mode_shift & 3;
  if (!(avr->data[DDRB] >> pin & 1)) return 0;  // the bridge's pull-down
  if (mode == 0) return avr->data[PORTB] >> pin & 1;
  if (mode != 2 || (a & 3) != 2 || (b & 0x1F) != 0x19) {
    fputs("harness: timer 1 must be in fast PWM up to ICR1, undivided and not inverted\n", stderr);
    exit(1);
  }
  return fmin((word(compare) + 1.0) / (word(ICR1) + 1.0), 1);
}

static void watch_outputs(void) {
  const outputs_t seen = {now(), share_high(1, 6, OCR1A), share_high(2, 4, OCR1B),
                          avr->data[PORTB] & avr->data[DDRB], now() - last_tick};
  if (seen.d9 == outputs.d9 && seen.d10 == outputs.d10 && seen.port_b == outputs.port_b) return;
  if (reply.changes < MAX_CHANGES) reply.changes++;
  changes[reply.changes - 1] = outputs = seen;
  end = earlier(end, now() + AFTER_CHANGE_CYCLES);
}

static void on_register(avr_t *chip, avr_io_addr_t address, uint8_t value, void *unused) {
  chip->data[address] = value;
  watch_outputs();
}

// Optiboot times its blinks with timer 1, so a bootloader gets the real one.
static void on_timer_clock(avr_t *chip, avr_io_addr_t address, uint8_t value, void *unused) {
  if (chip->reset_pc && chip->pc >= chip->reset_pc)
    timer_clock.write(chip, address, value, timer_clock.context);
  on_register(chip, address, value, unused);
}

static void on_tick(avr_irq_t *irq, uint32_t pending, void *unused) {
  if (pending) last_tick = now();
}

static void on_byte(avr_irq_t *irq, uint32_t value, void *unused) {
  if (reply.size < CAPACITY) outgoing[reply.size++] = value;
  if (value == 0 && last_byte != 0) end = earlier(end, now());
  last_byte = value;
}

// The chip

static void never_wait(avr_t *chip, avr_cycle_count_t cycles) {}
static void on_reset(avr_io_t *io) { was_reset = 1; }
static void log_errors(avr_t *chip, const int level, const char *format, va_list values) {
  if (level == LOG_ERROR) vfprintf(stderr, format, values);
}

static void restart_inputs(void) {
  drive_port('C', port_c, 0x3F, order.contacts);
  avr_cycle_timer_register(avr, 1, feed_inputs, NULL);
}

// A reset clears the timers, the input registers and perhaps the cycle count.
static void recover_from_reset(uint64_t before) {
  was_reset = 0;
  if (now() < before) epoch = before - avr->cycle;
  uint32_t no_flags = 0;
  avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &no_flags);
  avr_extint_set_strict_lvl_trig(avr, 0, 0);
  avr_extint_set_strict_lvl_trig(avr, 1, 0);
  avr->run_cycle_limit = 256;
  drive_port('C', port_c, 0x3F, ~order.contacts & 0x3F);
  drive_port('D', port_d, 0x3C, ~encoder_levels() & 0x3C);
  drive_port('D', port_d, 0x3C, encoder_levels());
  restart_inputs();
  watch_outputs();
}

// Debian's Optiboot overflows its boot section. It jumps only relatively, so it gets a larger one.
static uint32_t load(const char *hex) {
  uint32_t size, start;
  const int errors = dup(STDERR_FILENO);
  dup2(STDOUT_FILENO, STDERR_FILENO);  // simavr grumbles at a bootloader's last records
  uint8_t *code = read_ihex_file(hex, &size, &start);
  dup2(errors, STDERR_FILENO);
  if (!code) exit(1);
  if (start && start + size > avr->flashend) start -= BOOT_SECTION_STEP;
  avr_loadcode(avr, code, size, start);
  return start;
}

static void press_reset(void) {
  avr_reset(avr);
  avr->data[MCUSR] = EXTERNAL_RESET;
}

static void build_chip(const char *firmware, const char *bootloader) {
  avr_global_logger_set(log_errors);
  avr = avr_make_mcu_by_name("atmega328p");
  avr_init(avr);
  avr->frequency = HZ;
  avr->sleep = never_wait;
  if (strcmp(firmware, "-")) load(firmware);
  if (bootloader) avr->reset_pc = load(bootloader);
  avr->codeend = avr->flashend;
  avr_loadcode(avr, (uint8_t[]){0xFF, 0xCF}, 2, avr->flashend - 1);  // rjmp to itself, to hang in

  static avr_io_t reset_watch = {.kind = "harness", .reset = on_reset};
  avr_register_io(avr, &reset_watch);
  uart = avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), 0);
  port_c = avr_io_getirq(avr, AVR_IOCTL_IOPORT_GETIRQ('C'), 0);
  port_d = avr_io_getirq(avr, AVR_IOCTL_IOPORT_GETIRQ('D'), 0);
  avr_irq_register_notify(uart + UART_IRQ_OUTPUT, on_byte, NULL);
  avr_irq_register_notify(avr_get_interrupt_irq(avr, TIMER2_COMPA_VECTOR), on_tick, NULL);
  const int watched[] = {DDRB, PORTB, TCCR1A, ICR1, OCR1A, OCR1B};
  for (size_t i = 0; i < sizeof watched / sizeof *watched; i++)
    avr->io[AVR_DATA_TO_IO(watched[i])].w.c = on_register;
  timer_clock.write = avr->io[AVR_DATA_TO_IO(TCCR1B)].w.c;
  timer_clock.context = avr->io[AVR_DATA_TO_IO(TCCR1B)].w.param;
  avr->io[AVR_DATA_TO_IO(TCCR1B)].w.c = on_timer_clock;
  press_reset();
}

// simavr's receiver takes 11 bits a byte, and drops what comes faster.
static uint64_t byte_cycles(void) {
  return later(BYTE_CYCLES, 11 * (word(UBRR0) + 1) * (avr->data[UCSR0A] & 2 ? 8 : 16));
}

static int take_order(void) {
  if (fread(&order, sizeof order, 1, stdin) != 1) return 0;
  for (int i = 0; i < order.size; i++) {
    const int value = getchar();
    if (queued - delivered == CAPACITY) continue;
    line_free = later(line_free + byte_cycles(), order.bytes_arrive);
    incoming[queued % CAPACITY].due = line_free;
    incoming[queued++ % CAPACITY].value = value;
  }
  return 1;
}

static void run_order(void) {
  began = now();
  end = order.end;
  reply = (reply_t){0};
  if (began == 0)
    for (int i = 0; i < 2; i++) counts[i] = floor(order.paths[i].from);
  if (order.upset == UPSET_RESET) press_reset();
  if (order.upset == UPSET_HANG || order.upset == UPSET_DEAF_HANG) {
    avr_sreg_set(avr, S_I, order.upset == UPSET_HANG);  // it may be within an interrupt
    avr->pc = avr->flashend - 1;
    avr->state = cpu_Running;
  }
  restart_inputs();
  for (uint64_t before = began;; before = now()) {
    if (!was_reset && avr_run(avr) >= cpu_Done) exit(1);
    if (was_reset) recover_from_reset(before);
    if (now() >= end) break;
  }
  reply.cycle = now();
}

int main(int argc, char **argv) {
  if (argc != 2 && argc != 3) return 2;
  FILE *replies = fdopen(dup(STDOUT_FILENO), "w");
  if (!freopen("/dev/null", "w", stdout)) return 1;  // simavr prints there
  build_chip(argv[1], argv[2]);
  while (take_order()) {
    // A copy of the chip takes the orders until it is told to return.
    if (order.upset == UPSET_RETURN) _exit(0);
    if (order.upset == UPSET_BRANCH) {
      if (fork() > 0) wait(NULL);
      fputc(0, replies);  // from the copy as it begins, and from the original as it goes on
    } else {
      run_order();
      fwrite(&reply, sizeof reply, 1, replies);
      fwrite(changes, sizeof *changes, reply.changes, replies);
      fwrite(outgoing, 1, reply.size, replies);
    }
    fflush(replies);
  }
  return 0;
}
