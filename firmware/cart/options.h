// What differs from one build to another. Edit it here, or pass -D to the compiler.
#pragma once

// 0: a bridge with PWM and direction inputs (Cytron MD10C). 1: one with two PWM inputs (BTS7960).
#ifndef TWO_PWM_INPUTS
#define TWO_PWM_INPUTS 0
#endif
