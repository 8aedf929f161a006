"""The cart behind a serial port: its limits, faults, tests and C export."""
