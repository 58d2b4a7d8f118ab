"""From a robot to a body in PyBullet, and back."""
