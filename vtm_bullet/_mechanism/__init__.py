"""The state machine that turns commands into events, for both engines. It knows no rig."""
