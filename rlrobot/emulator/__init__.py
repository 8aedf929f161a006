"""The emu:// port: the real firmware on an emulated Uno, its pins wired to the physics."""
