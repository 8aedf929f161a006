"""Running a controller: the one loop, in a simulator or on a device."""
