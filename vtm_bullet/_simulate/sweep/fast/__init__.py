"""The fast path: branch-free code that is compiled for one robot, with a stop in each vector lane."""
