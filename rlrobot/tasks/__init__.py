"""Tasks give a robot or a world its observations, actions and rewards."""
