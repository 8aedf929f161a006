// What each pin of a Mega 2560 is, by Arduino's number. rlrobot/link/chips.py has the same.
#pragma once

namespace board {

constexpr char kPorts[] = "EEEEGEHHHHBBBBJJHHDDDDAAAAAAAACCCCCCCCDGGGLLLLLLLLBBBBFFFFFFFFKKKKKKKK";
constexpr char kBits[] = "0145533456456710103210012345677654321072107654321032100123456701234567";
constexpr char kTimers[] = "..330344422110..............................555";
constexpr char kChannels[] = "..BCBAABCBAABA..............................CBA";
constexpr char kExternalInterrupts[] = "..45..............3210";
constexpr char kPinChangeGroups[] =
    "..........000011..................................0000........22222222";
constexpr uint8_t kPinChangeShift[] = {0, 1, 0};  // from a port's bit to its bit in the mask

}  // namespace board

#define BOARD_RECEIVED_vect USART0_RX_vect
#define BOARD_SENT_vect USART0_UDRE_vect
#define BOARD_FOR_EACH_EXTERNAL_INTERRUPT(route) \
  route(INT0) route(INT1) route(INT2) route(INT3) route(INT4) route(INT5)
