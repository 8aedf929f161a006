// What differs from one build to another. Edit it here, or pass -D to the compiler.
#pragma once

// A class of src/drivers/bridges.h: PwmDir (Cytron MD10C) or TwoPwm (BTS7960).
#ifndef BRIDGE
#define BRIDGE PwmDir
#endif
