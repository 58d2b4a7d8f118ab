"""Building and running the stops of a table or a program."""
