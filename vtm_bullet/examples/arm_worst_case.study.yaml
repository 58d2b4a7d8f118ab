# Every figure here is assumed; none belongs to a real robot.
version: 1
strict: true
description: Worst category-0 stop and its odds, over poses, speeds, loads and brake tolerances
model: rx130l_like
payload: {link: link6, mass: 10 kg, center: [0, 0, 100 mm]}
tool_point: [0, 0, 200 mm]
reaction_time: 20 ms
categories: [0]

joints:
  joint1: {rotor_inertia: 14, brake: {torque: 1500 Nm, delay: 30 ms, rise: 20 ms}}
  joint2: {rotor_inertia: 14, brake: {torque: 2000 Nm, delay: 30 ms, rise: 20 ms}}
  joint3: {rotor_inertia: 5, brake: {torque: 900 Nm, delay: 30 ms, rise: 20 ms}}
  joint4: {rotor_inertia: 0.5, brake: {torque: 150 Nm, delay: 30 ms, rise: 20 ms}}
  joint5: {rotor_inertia: 0.4, brake: {torque: 200 Nm, delay: 30 ms, rise: 20 ms}}
  joint6: {rotor_inertia: 0.1, brake: {torque: 50 Nm, delay: 30 ms, rise: 20 ms}}

table: false
search:
  samples: 100000
  vary:
    # Shares of each joint's range about its middle. Nearer its limits, a joint has no room to stop.
    position.*: [-60%, 60%]
    position.joint5: [-45 deg, 45 deg]
    velocity.*: [-100%, 100%]
    payload.mass: [0, 10 kg]
    reaction_time: [12 ms, 20 ms]
    joints.*.brake.torque: {range: [80%, 120%], distribution: normal, mean: 100%, deviation: 7%}
    joints.*.brake.delay: {range: [25 ms, 40 ms], distribution: triangular, mode: 30 ms}

separation: {device: light_curtain, resolution: 30 mm, detection_time: 15 ms, intrusion: 130 mm}

limits:
  time: 600 ms
  distance: 2.5 m
