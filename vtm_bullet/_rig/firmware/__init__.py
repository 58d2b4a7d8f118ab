"""The link to our own firmware."""
