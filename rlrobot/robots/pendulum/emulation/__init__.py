"""The pendulum's emulated rig, and its stand-in operator."""
