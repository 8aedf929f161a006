// What each pin of an Uno or a Nano is, by Arduino's number. rlrobot/link/chips.py has the same.
#pragma once

namespace board {

constexpr char kPorts[] = "DDDDDDDDBBBBBBCCCCCC";
constexpr char kBits[] = "01234567012345012345";
constexpr char kTimers[] = "...2.00..112";
constexpr char kChannels[] = "...B.BA..ABA";
constexpr char kExternalInterrupts[] = "..01";
constexpr char kPinChangeGroups[] = "22222222000000111111";
constexpr uint8_t kPinChangeShift[] = {0, 0, 0};  // from a port's bit to its bit in the mask

}  // namespace board

#define BOARD_RECEIVED_vect USART_RX_vect
#define BOARD_SENT_vect USART_UDRE_vect
#define BOARD_FOR_EACH_EXTERNAL_INTERRUPT(route) route(INT0) route(INT1)
