"""A rig in software: its controller, its brakes, and the pseudo-terminal on which it is served."""
