"""Geometry that numba compiles. It is apart, since any edit in its folder compiles it again."""
