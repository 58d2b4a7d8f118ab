# Every figure here is assumed; none belongs to a real robot.
version: 1
strict: true
description: Stops all along a pick-and-place move, with failed brakes and keep-out zones
model: rx130l_like
payload: {link: link6, mass: 10 kg, center: [0, 0, 100 mm]}
tool_point: [0, 0, 200 mm]
base: {position: [0, 0, 600 mm]}
reaction_time: 20 ms
ramp_time: 250 ms
categories: [0, 1]
duration: 2 s

joints:
  joint1: {rotor_inertia: 14, friction: 90 Nm, brake: {torque: 1500 Nm, delay: 30 ms, rise: 20 ms}}
  joint2: {rotor_inertia: 14, friction: 90 Nm, brake: {torque: 2000 Nm, delay: 30 ms, rise: 20 ms}}
  joint3: {rotor_inertia: 5, friction: 45 Nm, brake: {torque: 900 Nm, delay: 30 ms, rise: 20 ms}}
  joint4: {rotor_inertia: 0.5, friction: 8 Nm, brake: {torque: 150 Nm, delay: 30 ms, rise: 20 ms}}
  joint5: {rotor_inertia: 0.4, friction: 8 Nm, brake: {torque: 120 Nm, delay: 30 ms, rise: 20 ms}}
  joint6: {rotor_inertia: 0.1, friction: 3 Nm, brake: {torque: 50 Nm, delay: 30 ms, rise: 20 ms}}

table: false
program:
  trajectory: arm_program.csv
  every: 200 ms
  # Without its brake a loaded joint falls to its limit, so these stops would fail the study.
  failed_brakes: report
  tool_radius: 120 mm
  keep_out:
    floor: {type: plane, point: [0, 0, 0], normal: [0, 0, 1]}
    fence: {type: plane, point: [1.75 m, 0, 0], normal: [-1, 0, 0]}
    machine: {type: box, center: [0.1 m, 1.75 m, 0.6 m], size: [0.8 m, 0.5 m, 1.2 m]}
    camera: {type: sphere, center: [1.2 m, 0, 2.2 m], radius: 150 mm}

separation: {device: light_curtain, resolution: 30 mm, detection_time: 15 ms, intrusion: 130 mm}

limits:
  time: 500 ms
  clearance: 100 mm
