"""The force-driven cart-pole of the literature."""
