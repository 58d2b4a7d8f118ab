"""A study: its parts, its file, and the arm that it describes."""
