# Fitted to the 2 rows of maker.csv, none of which is shorter in this model.
# - SHA-256 327b60f6c06e0a0dfce4c5254bac369f4b487a8e4a55a82ebce2ac5fe820779d
# Fitted, and marked as data sheet:
# - joints.swing.ramp_time, joints.swing.settling_time.0, joints.swing.settling_time.1,
#   joints.swing.brake.torque
# Set without a row to go by, and marked as assumed:
# - ramp_time, settling_time.0, settling_time.1, settling_time.2
# Only extrapolated:
# - Category 0, swing: speed 33%, 66%; extension 33%, 66%.
# - Category 1, swing: speed 33%, 66%; extension 33%, 66%.
# - Category 2: every stop.
# - Stops in other poses than the table's, and with several axes moving.
# Notes:
# - 100% speed is taken to be 114.6 deg/s for swing. It must be the maker's.
# - 100% load is taken to be the study's payload of 0 kg. It must be the maker's.
# - Bare numbers below are SI. Units may be written.
version: 1
model: boom.xacro
xacro_args: {mass: '5'}
tool_point: [1.0, 0.0, 0.0]
reaction_time: 0.02
ramp_time: 0.3986
settling_time: {0: 0.059, 1: 0.084, 2: 0.084}
categories: [0, 1]
joints:
  swing:
    ramp_time: 0.3986
    settling_time: {0: 0.059, 1: 0.084}
    rotor_inertia: 0.33
    brake: {torque: 17.92}
table:
  speeds: [1.0]
  extensions: [1.0]
program:
  trajectory:
    file: log.csv
    columns: {swing: a1}
    topic: /left/joint_states
    smooth: auto
  every: 0.5
  failed_brakes: skip
separation: {detection_time: 0.015, intrusion: 0.1, device: light_curtain, resolution: 0.03}
limits: {time: 500.0}
strict: true
accept: {device: The curtain has a second field behind it.}
sources:
  ramp_time: assumed
  settling_time.0: assumed
  settling_time.1: assumed
  settling_time.2: assumed
  joints.swing.ramp_time: data sheet
  joints.swing.settling_time.0: data sheet
  joints.swing.settling_time.1: data sheet
  joints.swing.brake.torque: data sheet
published:
  table: maker.csv
  extrapolated:
  - 'Category 0, swing: speed 33%, 66%; extension 33%, 66%.'
  - 'Category 1, swing: speed 33%, 66%; extension 33%, 66%.'
  - 'Category 2: every stop.'
  - Stops in other poses than the table's, and with several axes moving.
  sparse:
  - swing
  figures:
    reaction_time: 0.02
    ramp_time: 0.3986
    settling_time.0: 0.059
    settling_time.1: 0.084
    settling_time.2: 0.084
    joints.swing.speed: 2.0
    joints.swing.drive_torque: 100.0
    joints.swing.ramp_time: 0.3986
    joints.swing.settling_time.0: 0.059
    joints.swing.settling_time.1: 0.084
    joints.swing.rotor_inertia: 0.33
    joints.swing.brake.torque: 17.92
