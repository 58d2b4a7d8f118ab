# The keys for ramps, doubts, devices and motion files.
version: 1
model: boom.xacro
xacro_args: {mass: 5}
tool_point: [1, 0, 0]
reaction_time: 20 ms
ramp_time: 200 ms
settling_time: 50 ms
categories: [0, 1]
joints:
  swing: {rotor_inertia: 0.33, ramp_time: 300 ms, settling_time: {1: 100 ms}, brake: {torque: 20 Nm}}
table: {speeds: [100%], extensions: [100%]}
program:
  trajectory: {file: log.csv, topic: /left/joint_states, columns: {swing: a1}, smooth: auto}
  every: 500 ms
  failed_brakes: skip
separation: {device: light_curtain, resolution: 30 mm, detection_time: 15 ms, intrusion: 100 mm}
limits: {time: 500}
strict: true
accept: {device: The curtain has a second field behind it.}
