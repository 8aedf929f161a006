"""Every published figure comes from here. `make bench` runs them all."""
