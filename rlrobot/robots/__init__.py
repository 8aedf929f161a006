"""One folder a robot. Only `rlrobot.registry` names them."""

GRAVITY_M_S2 = 9.81
