"""The wire to the board: frames, messages, ports and the firmware build."""
