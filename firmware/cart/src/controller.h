// The firmware's logic, free of any register: samples and bytes in; duty, lamps and frames out.
#pragma once

#include "frames.h"
#include "guards.h"
#include "pilot.h"
#include "standalone.h"
#include "start_button.h"
#include "thermal.h"

class Controller {
 public:
  // No constructor: an object that starts as all zeros needs no image in flash.
  void attach(Transmit transmit, bool two_pwm_inputs, Heat& heat) {
    transmit_ = transmit;
    two_pwm_inputs_ = two_pwm_inputs;
    thermal_.attach(heat);
    pilot_.attach(config_, cart_);
    // Both wrap within the first minute, so that every run shows that wrapping does no harm.
    sequence_ = 0xFFFF - 1000;
    time_ms_ = 0xFFFFFFFF - 20000;
  }

  int16_t duty() const { return duty_; }
  bool cue() const { return mode() == Mode::Running; }
  bool led() const { return led_; }

  // Each millisecond: all that the motor has to wait for.
  void tick(const Sample& sample) {
    ++time_ms_;
    cart_.update(sample);
    sampled_duty_ = duty_;
    if (!configured_) return;
    if (silent_ms_ < kSilenceMs && !alone()) ++silent_ms_;
    if (command_ms_ > 0) --command_ms_;
    if (mode() > Mode::Running) pilot_.tick();
    raise(find_fault());
    if (++since_status_ms_ >= config_.period_ms && playing()) play();
    choose_duty();
  }

  // The rest of the millisecond's work, once the motor has its duty.
  void follow_up(const Sample& sample, uint16_t since_tick_us) {
    thermal_.add_millisecond(cart_.position.step, sampled_duty_);
    if (!configured_) {
      if (uint8_t(time_ms_) % 32 == 0) {
        send(transmit_, Hello{kVersion, two_pwm_inputs_, BuiltInPolicy::kFingerprint});
      }
    } else if (since_status_ms_ >= config_.period_ms) {
      if (playing()) delay_10us_ = since_tick_us / 10;
      report();
      if (alone()) carry_on_alone();
    }
    if (++since_slow_tick_ms_ >= kSlowTickMs) slow_tick();
    if (kHasPolicy) heed(start_button_.update(sample.start));
  }

  // True when the byte ends a sound frame, which is then to be obeyed.
  bool receive(uint8_t byte) { return reader_.push(byte); }

  void obey(uint16_t since_tick_us) {
    Drive drive;
    Echo echo;
    Request request;
    if (alone()) {  // A host never inherits a run, or limits, that it knows nothing of.
      alone_ = false;
      standalone_.stop();
      return perform(Action::Restart);
    }
    if (!configured_) {
      if (reader_.read(config_)) begin();
      return;
    }
    silent_ms_ = 0;
    if (reader_.read(drive)) obey(drive, since_tick_us);
    if (reader_.read(echo)) note_delay(echo.sequence, since_tick_us);
    if (reader_.read(request) && request.number != acknowledged_) obey(request);
    choose_duty();
  }

 private:
  static constexpr uint8_t kSilenceMs = 100;
  static constexpr uint8_t kPilotLeaseMs = 70;  // with a slow link, still off within kSilenceMs
  static constexpr uint8_t kJitterMs = 5;       // the Uno's USB bridge sends every 4.1 ms

  Mode mode() const { return pilot_.mode(); }
  bool creeping() const { return mode() > Mode::Running && mode() != Mode::Calming; }
  bool alone() const { return kHasPolicy && alone_; }
  bool playing() const { return kHasPolicy && playing_; }

  void begin() {
    configured_ = true;
    fault_ = Fault::None;
    acknowledged_ = since_status_ms_ = 0;
    pole_jump_ = config_.revolution / 125 + 2;  // 50 rad/s
    creep_moved_ = config_.creep_speed * (1.5f * Cart::kSpeedWindowMs / 1000) + 2;
    stall_.begin(config_);
    pole_guard_.begin(config_);
    thermal_.check(config_);
    cart_.forget_homing();
  }

  // Returns the age of the status that is being answered, in milliseconds.
  uint32_t note_delay(uint16_t answered, uint16_t since_tick_us) {
    const uint16_t ticks = sequence_ - answered;
    const uint32_t age_ms = uint32_t(ticks) * config_.period_ms + since_status_ms_;
    delay_10us_ = age_ms < 600 ? uint16_t(age_ms) * 100 + since_tick_us / 10 : 60000;
    return age_ms;
  }

  void obey(const Drive& drive, uint16_t since_tick_us) {
    const uint32_t age_ms = note_delay(drive.sequence, since_tick_us);
    if (age_ms >= config_.late_ms || fault_ != Fault::None || mode() > Mode::Running) return;
    if (!playing()) command(drive.duty);
  }

  void play() {
    const int16_t duty = policy_.step(cart_.position.value(), cart_.angle.value());
    policy_.fault() == Fault::None ? command(duty) : raise(policy_.fault());
  }

  void command(int16_t duty) {
    if (mode() == Mode::Idle) pilot_.enter(Mode::Running);
    if (cart_.contacts) return raise(find_fault());
    asking_for_lift_ = false;
    command_ = within(duty, config_.max_command);
    command_ms_ = config_.period_ms + kJitterMs + 1;
  }

  void obey(const Request& request) {
    acknowledged_ = request.number;
    if (request.action == Action::Report) return send(transmit_, cart_.survey());
    perform(request.action);
  }

  void perform(Action action) {
    halt();
    if (action == Action::Restart) configured_ = led_ = false;
    if (action == Action::Clear) fault_ = Fault::None;
    if (fault_ != Fault::None) return;
    stall_.begin(config_);
    pole_guard_.begin(config_);
    switch (action) {
      case Action::Home: return pilot_.home();
      case Action::Centre: return start_if_homed(Mode::Centring);
      case Action::Calm: return start_if_homed(Mode::Calming);
      case Action::AskForLift: asking_for_lift_ = true; return;
      case Action::Play:
        policy_.reset(cart_.angle.value());
        playing_ = true;
        return raise(cart_.homed ? Fault::None : Fault::NotHomed);
      default: return;
    }
  }

  // A press stops a run that the button began. While a host talks, the button does nothing.
  void heed(StartButton::Event event) {
    if (event == StartButton::Event::None) return;
    if (!alone() && configured_ && silent_ms_ < kSilenceMs) return start_button_.disarm();
    if (event == StartButton::Event::Click) return start_alone();
    if (!standalone_.under_way() || fault_ != Fault::None) return;
    start_button_.disarm();
    standalone_.stop();
    halt();
  }

  void start_alone() {
    if (!alone()) {
      config_ = BuiltInPolicy::limits();
      begin();
      alone_ = true;
      silent_ms_ = 0;
    }
    perform(Action::Clear);
    standalone_.start();
  }

  void carry_on_alone() {
    Action action;
    if (mode() != Mode::Idle || fault_ != Fault::None) return;
    if (standalone_.next(cart_, policy_, action)) perform(action);
  }

  void start_if_homed(Mode mode) { cart_.homed ? pilot_.enter(mode) : raise(Fault::NotHomed); }

  void halt() {
    pilot_.enter(Mode::Idle);
    duty_ = wanted_ = command_ms_ = 0;
    asking_for_lift_ = playing_ = false;
  }

  Fault find_fault() {
    // Lost counts void the homing even while another fault stands.
    if (cart_.homed || mode() > Mode::Settling) {
      if (magnitude(cart_.position.step) > config_.cart_jump) return lost(Fault::CartJump);
      if (magnitude(cart_.angle.step) > pole_jump_) return lost(Fault::PoleJump);
    }
    if (cart_.contacts & kStopButton) return Fault::StopButton;
    if (const uint8_t pressed = cart_.contacts & kSwitches) {
      if (pressed & ~cart_.switch_in_reach(config_)) return lost(Fault::EndSwitch);
      if (mode() == Mode::Running) return Fault::EndSwitch;
    }
    if (mode() == Mode::Idle) return Fault::None;
    const bool backing = mode() == Mode::Backing || (cart_.contacts && !cart_.homed);
    if (stall_.stalled(config_, cart_, duty_)) {
      return lost(backing ? Fault::WrongWay : Fault::Stall);
    }
    // Once homed, a creep is watched only at a switch: a wild pole may outpull it.
    const bool watched =
        cart_.homed ? mode() == Mode::Running || cart_.contacts : mode() > Mode::Nudging;
    const int16_t directed = watched ? duty_ : 0;
    // Behind a switch there is no room to allow for the pole, which homing has had steadied.
    const int32_t pole_throw = cart_.contacts && !cart_.homed ? 0 : travel_.pole_throw();
    if (direction_.contrary(config_, cart_, directed, pole_throw)) return lost(Fault::WrongWay);
    const bool pushing =
        creeping() ? wanted_ != 0 : cart_.homed && magnitude(wanted_) > config_.stall_duty;
    if (pole_guard_.frozen(config_, cart_, pushing)) {
      return lost(cart_.homed ? Fault::PoleFrozen : Fault::PoleStuck);
    }
    if (thermal_.hot()) return Fault::Hot;
    return silent_ms_ >= kSilenceMs ? Fault::Silence : Fault::None;
  }

  Fault lost(Fault fault) {
    cart_.forget_homing();
    return fault;
  }

  // The first fault stays until it is cleared, but silence gives way to one that a person must see.
  void raise(Fault fault) {
    if (fault == Fault::None) return;
    if (fault_ == Fault::None || fault_ == Fault::Silence) fault_ = fault;
    halt();
  }

  void slow_tick() {
    since_slow_tick_ms_ = 0;
    thermal_.slow_tick(config_, cart_.position.reversed);
    if (configured_) travel_.slow_tick(config_, cart_);
    if (mode() > Mode::Running) {
      raise(pilot_.slow_tick());
      choose_duty();
    }
    const uint16_t blink_ms = asking_for_lift_ ? 128 : pilot_.needs_steady_pole() ? 512 : 0;
    led_ = (time_ms_ & blink_ms) || (alone() && fault_ != Fault::None);
  }

  void choose_duty() {
    wanted_ = 0;
    if (mode() > Mode::Running) {
      if (silent_ms_ < kPilotLeaseMs) wanted_ = pilot_.duty();
    } else if (command_ms_ > 0 && (cart_.homed || magnitude(cart_.moved()) <= creep_moved_)) {
      if (command_) wanted_ = stall_.overrule(command_);
    }
    // A creeping cart may be at a switch, so there the pole's test is a halt.
    if (wanted_ && pole_guard_.testing()) wanted_ = creeping() ? 0 : pole_guard_.test_duty();
    duty_ = mode() == Mode::Launching ? wanted_ : travel_.safe_duty(config_, cart_, wanted_);
    if (stall_.blind()) duty_ = 0;
  }

  void report() {
    since_status_ms_ = 0;
    const uint8_t flags = cart_.contacts | (cart_.homed ? kHomed : 0) | (thermal_.hot() ? kHot : 0);
    send(transmit_, Status{++sequence_, time_ms_, cart_.position.value(), cart_.angle.value(),
                           sampled_duty_, delay_10us_, thermal_.take_load_squared(), mode(), fault_,
                           flags, acknowledged_, reader_.bad_frames()});
    delay_10us_ = 0;
  }

  Transmit transmit_ = nullptr;
  bool two_pwm_inputs_ = false;
  Fault fault_ = Fault::None;
  bool configured_ = false, asking_for_lift_ = false, led_ = false;
  bool alone_ = false;    // the start button has put the board in charge of itself
  bool playing_ = false;  // the built-in policy drives
  uint8_t silent_ms_ = 0, command_ms_ = 0, since_status_ms_ = 0, since_slow_tick_ms_ = 0;
  uint8_t acknowledged_ = 0;
  int16_t command_ = 0, wanted_ = 0, duty_ = 0, sampled_duty_ = 0;
  int16_t pole_jump_ = 0, creep_moved_ = 0;
  uint16_t delay_10us_ = 0;
  uint16_t sequence_ = 0;
  uint32_t time_ms_ = 0;
  Configure config_ = {};
  Cart cart_;
  TravelGuard travel_;
  DirectionGuard direction_;
  StallGuard stall_;
  PoleGuard pole_guard_;
  ThermalModel thermal_;
  Pilot pilot_;
  FrameReader reader_;
  StartButton start_button_;
  Standalone standalone_;
  BuiltInPolicy policy_;
};
