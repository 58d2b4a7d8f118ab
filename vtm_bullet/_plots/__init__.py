"""Figures and animations of a run or a plan."""
