# Every figure here is assumed; none belongs to a real robot or device. As it stands, this cell fails.
version: 1
strict: true
description: An arm tends a press, behind a fence, a light curtain and a scanner
report: {customer: Example cell, serial_number: "0001", revision: A}
model: rx130l_like
base: {position: [0, 0, 400 mm], rpy: [0, 0, 0]}
payload:                      # the gripper with a blank
  link: link6
  mass: 10 kg
  center: [0, 0, 120 mm]
  shape:
    - &gripper {type: cylinder, center: [0, 0, 80 mm], radius: 60 mm, height: 160 mm}
    - {type: box, center: [0, 0, 180 mm], size: [300 mm, 300 mm, 40 mm]}
tool_point: [0, 0, 200 mm]
reaction_time: 20 ms
ramp_time: 100 ms
categories: [1]
duration: 2 s

joints:
  joint1: {rotor_inertia: 14, deceleration: 300 deg/s^2, brake: {torque: 1500 Nm, delay: 30 ms, rise: 20 ms}}
  joint2:
    rotor_inertia: 14
    deceleration: 300 deg/s^2
    brake: {torque: 2000 Nm, delay: 30 ms, rise: 20 ms}
    balancer: [[-90 deg, 450 Nm], [90 deg, -450 Nm]]
  joint3: {rotor_inertia: 5, deceleration: 400 deg/s^2, brake: {torque: 900 Nm, delay: 30 ms, rise: 20 ms}}
  joint4: {rotor_inertia: 0.5, brake: {torque: 150 Nm, delay: 30 ms, rise: 20 ms}}
  joint5: {rotor_inertia: 0.4, brake: {torque: 120 Nm, delay: 30 ms, rise: 20 ms}}
  joint6: {rotor_inertia: 0.1, brake: {torque: 50 Nm, delay: 30 ms, rise: 20 ms}}

table: false
program:
  highest_speed: true
  every: 200 ms
  failed_brakes: skip
  moves:
    # Above the stack, with an empty gripper.
    - {to: [-30 deg, 25 deg, 80 deg, 0, 75 deg, 0], acceleration: 250 deg/s^2, load: 40%, shape: *gripper}
    - {to: {joint2: 38 deg, joint3: 82 deg, joint5: 60 deg}, speed: 40%, wait: 200 ms, load: 100%}
    - {to: {joint2: 10 deg, joint3: 100 deg, joint5: 70 deg}, speed: 100%}
    # Round to the press, and into its throat.
    - {to: {joint1: 90 deg, joint3: 120 deg, joint5: -40 deg}}
    - {to: {joint2: 30 deg, joint3: 88 deg, joint5: -28 deg}, speed: 40%, wait: 200 ms, load: 40%, shape: *gripper}
    - {to: {joint2: 10 deg, joint3: 120 deg, joint5: -40 deg}, speed: 100%}
    - {to: [-30 deg, 25 deg, 80 deg, 0, 75 deg, 0]}
  keep_out:
    floor: {type: plane, point: [0, 0, 0], normal: [0, 0, 1]}
    fence: {type: mesh, file: cell_fence.stl, scale: 1 mm, clearance: 300 mm}
    press: {type: mesh, file: cell_press.stl, scale: 1 mm, position: [0, 1.25 m, 0]}
    stack: {type: cylinder, center: [1.05 m, -0.6 m, 300 mm], radius: 250 mm, height: 600 mm}

safeguards:
  door:
    type: light_curtain
    edge: [[2 m, -1.4 m], [2 m, 1.2 m]]
    resolution: 30 mm
    response: 15 ms
    category: 1
    hazard: program
  aisle:
    type: scanner
    edge: [[-1 m, -3.2 m], [0.6 m, -3.2 m]]
    height: 200 mm
    resolution: 60 mm
    response: 80 ms
    margin: 100 mm
    category: 1
    hazard: program

limits:
  clearance: 50 mm
