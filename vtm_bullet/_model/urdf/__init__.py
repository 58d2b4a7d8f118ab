"""Reading and checking URDF and xacro files."""
