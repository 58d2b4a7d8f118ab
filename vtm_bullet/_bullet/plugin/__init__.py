"""Simulates the switches of a body while PyBullet steps its world."""
