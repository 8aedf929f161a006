"""The emu:// port: the real firmware on an emulated Uno, its pins wired to a robot's physics."""
