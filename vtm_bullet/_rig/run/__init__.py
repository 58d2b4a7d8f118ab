"""Ties a simulation to a rig, or to the log of one."""
