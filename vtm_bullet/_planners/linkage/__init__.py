"""Gaits for the two-link mechanism that slides, clamps or rolls."""
