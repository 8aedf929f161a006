// An Arduino in simavr, stepped by another program over standard input and output. No physics here.
//
//     harness MCU FIRMWARE.hex BOOTLOADER.hex SEED PART...       A file of "-" is left out.
//
// Each PART says what is wired to a pin or two; see `wire`. Each order gives the sensors' paths,
// the inputs' levels and the bytes on their way in. The chip then runs until the order's end, the
// end of a frame, or just after an output changes, since the paths no longer hold then.
// rlrobot/emulator/chip.py is the other side.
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
enum { MAX_PINS = 32, MAX_SENSORS = 16, PORTS = 12, TIMERS = 6, REGISTERS = 0x140 };
enum { MCUSR = 0x54, UCSR0A = 0xC0, UBRR0 = 0xC4, WDTCSR = 0x60, WDIF = 0x80, WDIE = 0x40 };
enum { PCIFR = 0x3B, PCICR = 0x68, PCMSK0 = 0x6B, MEGA_PCINT0_VECTOR = 9 };
enum { ADCL = 0x78, ADCH, ADCSRA, ADCSRB, ADMUX, ADSC = 0x40, MUX5 = 0x08 };
enum { TWBR = 0xB8, TWSR, TWAR, TWDR, TWCR };
enum { TWINT = 0x80, TWEA = 0x40, TWSTA = 0x20, TWSTO = 0x10, TWEN = 0x04 };
enum { EXTERNAL_RESET = 2, BOOT_SECTION_STEP = 512 };
enum { UPSET_RESET = 1, UPSET_HANG, UPSET_DEAF_HANG, UPSET_BRANCH, UPSET_RETURN };
enum { TROUBLE_DETACHED = 1, TROUBLE_HUNG };

// The addresses of PINx, which DDRx and PORTx follow, and of TCCRnA.
static const int port_address[PORTS] = {0x20, 0x23, 0x26,  0x29, 0x2C,  0x2F,
                                        0x32, 0x100, 0,    0x103, 0x106, 0x109};
static const int timer_address[TIMERS] = {0x44, 0x80, 0xB0, 0x90, 0xA0, 0x120};

#pragma pack(push, 1)
typedef struct {
  double from, from_slope, to, to_slope;  // counts, and counts in the whole order's time
} path_t;

typedef struct {
  uint64_t end, bytes_arrive;
  uint32_t levels, troubles;  // a bit for each input, and two for each sensor
  uint8_t upset;
  uint16_t size;
} order_t;  // A path for each sensor follows, and then the bytes.

typedef struct {
  uint64_t cycle;
  uint32_t since_tick;      // cycles since a timer last called for a sample
  float shares[MAX_PINS];  // of time that each output is high
} outputs_t;

typedef struct {
  uint64_t cycle;
  uint16_t changes, size;
} reply_t;
#pragma pack(pop)

typedef struct {
  int port, bit;  // The port is negative for no pin.
} pin_t;

typedef struct {
  pin_t pin;
  int timer, channel, pulled_high;
} output_t;

typedef struct {
  enum { ENCODER, WIPER, AS5600 } kind;
  pin_t a, b;
  int channel, charged;
  double noise, turn;
  int64_t count;
  uint64_t last_edge;
} sensor_t;

static avr_t *avr;
static avr_irq_t *uart;
static order_t order;
static path_t paths[MAX_SENSORS];
static uint64_t began, end, epoch, last_tick;
static int was_reset, is_mega;

static output_t output_pins[MAX_PINS];
static pin_t input_pins[MAX_PINS];
static sensor_t sensors[MAX_SENSORS];
static int output_count, input_count, sensor_count;
static struct {
  avr_irq_t *pins;
  uint8_t driven, levels;
  avr_int_vector_t pin_change;  // where simavr has none
} ports[PORTS];
static struct {
  avr_io_write_t write;
  void *context;
} simavr_s[REGISTERS];

static struct {
  uint64_t due;
  uint8_t value;
} incoming[CAPACITY];
static unsigned queued, delivered;
static uint64_t line_free;
static uint8_t outgoing[CAPACITY], last_byte;
static outputs_t outputs, changes[MAX_CHANGES];
static reply_t reply;

static uint64_t now(void) { return epoch + avr->cycle; }
static uint64_t earlier(uint64_t a, uint64_t b) { return a < b ? a : b; }
static uint64_t later(uint64_t a, uint64_t b) { return a > b ? a : b; }
static unsigned word(int address) { return avr->data[address] | avr->data[address + 1] << 8; }
static int is_output(pin_t pin) { return avr->data[port_address[pin.port] + 1] >> pin.bit & 1; }
static int is_set(pin_t pin) { return avr->data[port_address[pin.port] + 2] >> pin.bit & 1; }

static void fail(const char *why) {
  fprintf(stderr, "harness: %s\n", why);
  exit(1);
}

static void take_over(int address, avr_io_write_t write) {
  const int at = AVR_DATA_TO_IO(address);
  if (avr->io[at].w.c == write) return;
  simavr_s[address].write = avr->io[at].w.c;
  simavr_s[address].context = avr->io[at].w.param;
  avr->io[at].w.c = write;
}

static void make_plain(int address) {
  avr->io[AVR_DATA_TO_IO(address)].w.c = NULL;
  avr->io[AVR_DATA_TO_IO(address)].r.c = NULL;
}

static void pass_on(int address, uint8_t value) {
  if (simavr_s[address].write) simavr_s[address].write(avr, address, value, simavr_s[address].context);
  else avr->data[address] = value;
}

// Inputs

static void drive(pin_t pin, int level) {
  if (pin.port < 0) return;
  typeof(*ports) *port = &ports[pin.port];
  const uint8_t mask = 1 << pin.bit;
  if (port->driven & mask && !(port->levels & mask) == !level) return;
  port->driven |= mask;
  port->levels = level ? port->levels | mask : port->levels & ~mask;
  const char name = 'A' + pin.port;
  avr_ioport_external_t external = {.name = name, .mask = port->driven, .value = port->levels};
  avr_ioctl(avr, AVR_IOCTL_IOPORT_SET_EXTERNAL(name), &external);
  avr_raise_irq(port->pins + pin.bit, !!level);
  const int group = port->pin_change.vector - MEGA_PCINT0_VECTOR;
  if (group >= 0 && avr->data[PCMSK0 + group] >> (name == 'J') & mask)
    avr_raise_interrupt(avr, &port->pin_change);
}

static void drive_lines(const sensor_t *encoder, int inverted) {
  drive(encoder->a, ((encoder->count + 1) >> 1 & 1) ^ inverted);
  drive(encoder->b, (encoder->count >> 1 & 1) ^ inverted);
}

static int trouble_of(const sensor_t *sensor) { return order.troubles >> 2 * (sensor - sensors) & 3; }

// Where a sensor is on its cubic. The slope is in counts a cycle.
static double place_of(const sensor_t *sensor, double *slope) {
  const path_t *path = &paths[sensor - sensors];
  const double span = order.end - began, t = fmin((now() - began) / span, 1.1);
  const double rise = path->to - path->from;
  const double square = 3 * rise - 2 * path->from_slope - path->to_slope;
  const double cube = path->from_slope + path->to_slope - 2 * rise;
  if (slope) *slope = (path->from_slope + t * (2 * square + t * 3 * cube)) / span;
  return path->from + t * (path->from_slope + t * (square + t * cube));
}

static double noise_of(const sensor_t *sensor) {
  return sensor->noise * sqrt(-2 * log(1 - drand48())) * cos(2 * M_PI * drand48());
}

static sensor_t *find_sensor(unsigned kind, int channel) {
  for (int i = 0; i < sensor_count; i++)
    if (sensors[i].kind == kind && sensors[i].channel == channel) return &sensors[i];
  return NULL;
}

// Steps an encoder along its path, and returns the cycles until its next edge.
static uint64_t turn_encoder(sensor_t *encoder) {
  double slope;
  const double at = place_of(encoder, &slope);
  const int64_t target = floor(at);
  if (target != encoder->count && now() >= encoder->last_edge + EDGE_CYCLES) {
    encoder->count += target > encoder->count ? 1 : -1;
    encoder->last_edge = now();
    drive_lines(encoder, 0);
  }
  if (target != encoder->count) return EDGE_CYCLES;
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
  uint64_t wait = POLL_CYCLES;
  for (int i = 0; i < sensor_count; i++)
    if (sensors[i].kind == ENCODER) wait = earlier(wait, turn_encoder(&sensors[i]));
  if (delivered != queued && incoming[delivered % CAPACITY].due <= now())
    avr_raise_irq(uart + UART_IRQ_INPUT, incoming[delivered++ % CAPACITY].value);
  if (delivered != queued)
    wait = earlier(wait, later(incoming[delivered % CAPACITY].due, now() + 1) - now());
  if (now() < end) wait = earlier(wait, end - now());
  else wait = 1;  // a sleeping chip skips to its next timer
  return chip->cycle + wait;
}

// The converter. A wiper that floats reads anything, unless a pull-up has charged it.

static unsigned convert(sensor_t *wiper) {
  if (!wiper) return lrand48() % 1024;
  const int charged = wiper->charged || wiper->a.port < 0;
  const int pulled_up = wiper->a.port >= 0 && is_set(wiper->a);
  wiper->charged = pulled_up;
  double at = place_of(wiper, NULL);
  if (wiper->turn) at -= wiper->turn * floor(at / wiper->turn);
  if (trouble_of(wiper) || (wiper->turn && at >= 1024)) return charged ? 1023 : lrand48() % 1024;
  // 35 k of pull-up against a 5 k track
  if (pulled_up) at += (1024 - at) * at * (1024 - at) / (7.0 * 1024 * 1024);
  return fmax(0, fmin(at + noise_of(wiper), 1023));
}

static avr_cycle_count_t end_conversion(avr_t *chip, avr_cycle_count_t when, void *unused) {
  chip->data[ADCSRA] &= ~ADSC;
  return 0;
}

static void on_converter(avr_t *chip, avr_io_addr_t address, uint8_t value, void *unused) {
  chip->data[address] = value;
  if (!(value & ADSC)) return;
  const int channel = (chip->data[ADMUX] & 7) + (chip->data[ADCSRB] & MUX5);
  const unsigned reading = convert(find_sensor(WIPER, channel));
  chip->data[ADCL] = reading, chip->data[ADCH] = reading >> 8;
  avr_cycle_timer_register(chip, 14 << (value & 7), end_conversion, NULL);
}

// The I2C bus, with an AS5600 on it. simavr's gives wrong status codes, and takes no time.

static struct {
  enum { FREE, ADDRESSING, POINTING, WRITING, READING } phase;
  uint8_t pointer, registers[256];
} bus;

static void sample_as5600(const sensor_t *sensor) {
  const int found = trouble_of(sensor) != TROUBLE_DETACHED;
  const int64_t angle = found ? floor(place_of(sensor, NULL) + noise_of(sensor)) : lrand48();
  bus.registers[0x0B] = found ? 0x20 : 0x10;
  bus.registers[0x0C] = bus.registers[0x0E] = angle >> 8 & 0x0F;
  bus.registers[0x0D] = bus.registers[0x0F] = angle;
}

// Returns the status code.
static uint8_t transfer(const sensor_t *sensor, uint8_t control) {
  const uint8_t byte = avr->data[TWDR];
  const int phase = bus.phase;
  if (control & TWSTA) return bus.phase = ADDRESSING, phase == FREE ? 0x08 : 0x10;
  switch (phase) {
    case ADDRESSING:
      if (!sensor || byte >> 1 != 0x36) return byte & 1 ? 0x48 : 0x20;
      sample_as5600(sensor);
      return bus.phase = byte & 1 ? READING : POINTING, byte & 1 ? 0x40 : 0x18;
    case POINTING: return bus.pointer = byte, bus.phase = WRITING, 0x28;
    case WRITING:
      if (bus.pointer == 0xFF) fail("the firmware wrote to 0xFF, which burns an AS5600 for good");
      return bus.registers[bus.pointer++] = byte, 0x28;
    case READING: return avr->data[TWDR] = bus.registers[bus.pointer++], control & TWEA ? 0x50 : 0x58;
    default: return 0x00;
  }
}

static avr_cycle_count_t end_transfer(avr_t *chip, avr_cycle_count_t when, void *unused) {
  chip->data[TWCR] |= TWINT;
  return 0;
}

static void on_bus(avr_t *chip, avr_io_addr_t address, uint8_t value, void *unused) {
  const sensor_t *sensor = find_sensor(AS5600, 0);
  chip->data[address] = value & ~(TWINT | TWSTO);
  if (!(value & TWEN) || value & TWSTO) bus.phase = FREE;
  else if (value & TWINT && !(sensor && trouble_of(sensor) == TROUBLE_HUNG)) {
    chip->data[TWSR] = transfer(sensor, value);
    const int bits = value & TWSTA ? 1 : 9;
    avr_cycle_timer_register(chip, bits * (16 + 2 * chip->data[TWBR]), end_transfer, NULL);
  }
}

// Outputs. simavr's PWM waveform is wrong, so a timer in PWM stays still and its registers are read.

// simavr captures into ICRn even while that is the PWM's top, which the real chip does not.
static unsigned tops[TIMERS];

static int is_wide(int timer) { return timer != 0 && timer != 2; }

static int compare_address(int timer, int channel) {
  return timer_address[timer] + (is_wide(timer) ? 8 + 2 * channel : 3 + channel);
}

static float share_high(const output_t *output) {
  if (!is_output(output->pin)) return output->pulled_high;
  if (output->timer < 0) return is_set(output->pin);
  const int control = timer_address[output->timer], wide = is_wide(output->timer);
  const uint8_t a = avr->data[control], b = avr->data[control + 1];
  const int mode = a >> (6 - 2 * output->channel) & 3;
  if (mode == 0) return is_set(output->pin);
  if (mode == 1 || (a & 3) != (wide ? 2 : 3) || (b & 0x18) != (wide ? 0x18 : 0) || !(b & 7))
    fail("a PWM pin's timer must run in fast PWM, up to ICRn or, with 8 bits, to 255");
  const int compare = compare_address(output->timer, output->channel);
  const float share = wide ? fmin((word(compare) + 1.0) / (tops[output->timer] + 1.0), 1)
                           : (avr->data[compare] + 1) / 256.0;
  return mode == 2 ? share : 1 - share;
}

static void watch_outputs(void) {
  outputs_t seen = {now(), now() - last_tick};
  for (int i = 0; i < output_count; i++) seen.shares[i] = share_high(&output_pins[i]);
  if (!memcmp(seen.shares, outputs.shares, sizeof seen.shares)) return;
  if (reply.changes < MAX_CHANGES) reply.changes++;
  changes[reply.changes - 1] = outputs = seen;
  end = earlier(end, now() + AFTER_CHANGE_CYCLES);
}

static void on_port(avr_t *chip, avr_io_addr_t address, uint8_t value, void *unused) {
  if (chip->data[address] == value) return;
  pass_on(address, value);
  for (sensor_t *each = sensors; each < sensors + sensor_count; each++)
    if (each->kind == WIPER && each->a.port >= 0) each->charged |= is_set(each->a);
  watch_outputs();
}

// Optiboot times its blinks with timer 1, so a bootloader gets the real timers.
static void on_timer(avr_t *chip, avr_io_addr_t address, uint8_t value, void *unused) {
  int timer = 0;
  while (address < timer_address[timer] || address >= timer_address[timer] + 16) timer++;
  const uint8_t before = chip->data[address];
  chip->data[address] = value;
  if (address == timer_address[timer] + 6) tops[timer] = word(address);
  const int is_pwm = chip->data[timer_address[timer]] & (is_wide(timer) ? 3 : 1);
  if (!is_pwm || (chip->reset_pc && chip->pc >= chip->reset_pc)) {
    chip->data[address] = before;
    pass_on(address, value);
  }
  watch_outputs();
}

static void on_tick(avr_irq_t *irq, uint32_t pending, void *unused) {
  if (pending) last_tick = now();
}

static void on_byte(avr_irq_t *irq, uint32_t value, void *unused) {
  if (reply.size < CAPACITY) outgoing[reply.size++] = value;
  if (value == 0 && last_byte != 0) end = earlier(end, now());
  last_byte = value;
}

// Wiring

static pin_t pin_named(const char *name) {
  if (*name == '-') return (pin_t){-1, 0};
  const pin_t pin = {name[0] - 'A', name[1] - '0'};
  ports[pin.port].pins = avr_io_getirq(avr, AVR_IOCTL_IOPORT_GETIRQ(name[0]), 0);
  take_over(port_address[pin.port] + 1, on_port);
  take_over(port_address[pin.port] + 2, on_port);
  return pin;
}

static void watch_timer(int timer, int channel) {
  take_over(timer_address[timer], on_timer);
  take_over(timer_address[timer] + 1, on_timer);
  take_over(compare_address(timer, channel), on_timer);
  if (is_wide(timer)) take_over(timer_address[timer] + 6, on_timer);
}

// Pins are named as B1, a timer's channel as 1A, and none as --.
static void wire(const char *part) {
  char a[3], b[3];
  int level;
  sensor_t sensor = {0};
  if (output_count == MAX_PINS || input_count == MAX_PINS || sensor_count == MAX_SENSORS)
    fail("too many parts");
  if (sscanf(part, "output %2s %2s %d", a, b, &level) == 3) {
    const output_t output = {pin_named(a), *b == '-' ? -1 : *b - '0', b[1] - 'A', level};
    if (output.timer >= 0) watch_timer(output.timer, output.channel);
    outputs.shares[output_count] = level;
    output_pins[output_count++] = output;
    return;
  }
  if (sscanf(part, "input %2s", a) == 1) {
    input_pins[input_count++] = pin_named(a);
    return;
  }
  if (sscanf(part, "encoder %2s %2s", a, b) == 2)
    sensor.kind = ENCODER, sensor.a = pin_named(a), sensor.b = pin_named(b);
  else if (sscanf(part, "wiper %2s %d %lf %lf", a, &sensor.channel, &sensor.noise, &sensor.turn) == 4)
    sensor.kind = WIPER, sensor.a = pin_named(a);
  else if (sscanf(part, "as5600 %lf", &sensor.noise) == 1) sensor.kind = AS5600;
  else fail(part);
  sensors[sensor_count++] = sensor;
}

// The chip

static void never_wait(avr_t *chip, avr_cycle_count_t cycles) {}
static void on_reset(avr_io_t *io) { was_reset = 1; }
static void log_errors(avr_t *chip, const int level, const char *format, va_list values) {
  if (level == LOG_ERROR) vfprintf(stderr, format, values);
}

static void drive_inputs(int inverted) {
  for (int i = 0; i < input_count; i++) drive(input_pins[i], (order.levels >> i & 1) ^ inverted);
  for (int i = 0; i < sensor_count; i++)
    if (sensors[i].kind == ENCODER) drive_lines(&sensors[i], inverted);
}

static void restart_inputs(void) {
  drive_inputs(0);
  avr_cycle_timer_register(avr, 1, feed_inputs, NULL);
}

// A reset clears the timers, the input registers and perhaps the cycle count.
static void recover_from_reset(uint64_t before) {
  was_reset = 0;
  if (now() < before) epoch = before - avr->cycle;
  uint32_t no_flags = 0;
  avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &no_flags);
  for (int i = 0; i < (is_mega ? 8 : 2); i++) avr_extint_set_strict_lvl_trig(avr, i, 0);
  avr->run_cycle_limit = 256;
  for (int i = 0x100; is_mega && i < REGISTERS; i++) avr->data[i] = 0;
  drive_inputs(1);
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

static void supply_pin_change(char port, int group) {
  if (avr_get_interrupt_irq(avr, MEGA_PCINT0_VECTOR + group)) return;
  ports[port - 'A'].pin_change = (avr_int_vector_t){.vector = MEGA_PCINT0_VECTOR + group,
                                                    .enable = AVR_IO_REGBIT(PCICR, group),
                                                    .raised = AVR_IO_REGBIT(PCIFR, group)};
  avr_register_vector(avr, &ports[port - 'A'].pin_change);
}

static void build_chip(const char *mcu, const char *firmware, const char *bootloader) {
  avr_global_logger_set(log_errors);
  is_mega = !strcmp(mcu, "atmega2560");
  avr = avr_make_mcu_by_name(mcu);
  avr_init(avr);
  avr->frequency = HZ;
  avr->sleep = never_wait;
  if (strcmp(firmware, "-")) load(firmware);
  if (strcmp(bootloader, "-")) avr->reset_pc = load(bootloader);
  avr->codeend = avr->flashend;
  avr_loadcode(avr, (uint8_t[]){0xFF, 0xCF}, 2, avr->flashend - 1);  // rjmp to itself, to hang in

  static avr_io_t reset_watch = {.kind = "harness", .reset = on_reset};
  avr_register_io(avr, &reset_watch);
  uart = avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), 0);
  avr_irq_register_notify(uart + UART_IRQ_OUTPUT, on_byte, NULL);
  static const int compare_vectors[2][3] = {{14, 11, 7}, {21, 17, 13}};  // of timers 0 to 2
  for (int i = 0; i < 3; i++)
    avr_irq_register_notify(avr_get_interrupt_irq(avr, compare_vectors[is_mega][i]), on_tick, NULL);
  if (is_mega) supply_pin_change('J', 1), supply_pin_change('K', 2);
  make_plain(ADCL), make_plain(ADCH), make_plain(TWSR), make_plain(TWDR);
  take_over(ADCSRA, on_converter);
  take_over(TWCR, on_bus);
}

// simavr's receiver takes 11 bits a byte, and drops what comes faster.
static uint64_t byte_cycles(void) {
  return later(BYTE_CYCLES, 11 * (word(UBRR0) + 1) * (avr->data[UCSR0A] & 2 ? 8 : 16));
}

static int take_order(void) {
  if (fread(&order, sizeof order, 1, stdin) != 1) return 0;
  if (fread(paths, sizeof *paths, sensor_count, stdin) != (size_t)sensor_count) return 0;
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
    for (int i = 0; i < sensor_count; i++) sensors[i].count = floor(paths[i].from);
  if (order.upset == UPSET_RESET) press_reset();
  if (order.upset == UPSET_HANG || order.upset == UPSET_DEAF_HANG) {
    avr_sreg_set(avr, S_I, order.upset == UPSET_HANG);  // it may be within an interrupt
    avr->pc = avr->flashend - 1;
    avr->state = cpu_Running;
  }
  if (!was_reset) restart_inputs();  // Until the recovery, simavr takes a low INT pin for a storm.
  for (uint64_t before = began;; before = now()) {
    if (!was_reset && avr_run(avr) >= cpu_Done) exit(1);
    if (was_reset) recover_from_reset(before);
    if (now() >= end) break;
  }
  reply.cycle = now();
}

int main(int argc, char **argv) {
  if (argc < 5) return 2;
  FILE *replies = fdopen(dup(STDOUT_FILENO), "w");
  if (!freopen("/dev/null", "w", stdout)) return 1;  // simavr prints there
  build_chip(argv[1], argv[2], argv[3]);
  srand48(atol(argv[4]));
  for (int i = 5; i < argc; i++) wire(argv[i]);
  press_reset();
  const size_t change_size = sizeof outputs - (MAX_PINS - output_count) * sizeof(float);
  while (take_order()) {
    // A copy of the chip takes the orders until it is told to return.
    if (order.upset == UPSET_RETURN) _exit(0);
    if (order.upset == UPSET_BRANCH) {
      if (fork() > 0) wait(NULL);
      fputc(0, replies);  // from the copy as it begins, and from the original as it goes on
    } else {
      run_order();
      fwrite(&reply, sizeof reply, 1, replies);
      for (int i = 0; i < reply.changes; i++) fwrite(&changes[i], change_size, 1, replies);
      fwrite(outgoing, 1, reply.size, replies);
    }
    fflush(replies);
  }
  return 0;
}
