"""The serial cart as sensors alone."""

from functools import partial

from rlrobot.devices.serial_cart import SerialCart

IdleCart = partial(SerialCart, driver="none")
