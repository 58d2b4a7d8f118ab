"""Controllability of a mechanism that switches between regimes."""
