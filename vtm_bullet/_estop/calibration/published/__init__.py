"""Calibrating a study to the stopping table that the robot's maker publishes."""
