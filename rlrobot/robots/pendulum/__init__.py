"""A motor-driven cart with a pole. `rlrobot.rig` has its parameters."""
