"""The bench rig: its protocol, its links, its mock, and its part in a run."""
