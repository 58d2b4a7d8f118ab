# Every figure here is assumed; none belongs to a real robot.
version: 1
strict: true
description: Stopping table of a six-axis arm with a 10 kg payload, in stop categories 0, 1 and 2
model: rx130l_like
payload: {link: link6, mass: 10 kg, center: [0, 0, 100 mm]}
tool_point: [0, 0, 200 mm]
reaction_time: 20 ms
ramp_time: 250 ms

# Speeds and drive torques are the URDF's. The main axes' brakes and rotors are given at the motor.
joints:
  joint1:
    gear_ratio: 100
    motor_inertia: 14 kg cm^2
    motor_brake: {torque: 15 Nm, delay: 30 ms, rise: 20 ms}
  joint2:
    gear_ratio: 100
    motor_inertia: 14 kg cm^2
    motor_brake: {torque: 20 Nm, delay: 30 ms, rise: 20 ms}
  joint3:
    gear_ratio: 100
    motor_inertia: 5 kg cm^2
    motor_brake: {torque: 9 Nm, delay: 30 ms, rise: 20 ms}
  joint4: {rotor_inertia: 0.5, brake: {torque: 150 Nm, delay: 30 ms, rise: 20 ms}}
  joint5: {rotor_inertia: 0.4, brake: {torque: 120 Nm, delay: 30 ms, rise: 20 ms}}
  joint6: {rotor_inertia: 0.1, brake: {torque: 50 Nm, delay: 30 ms, rise: 20 ms}}

separation: {device: light_curtain, resolution: 30 mm, detection_time: 15 ms, intrusion: 130 mm, robot_uncertainty: 10 mm}

limits:
  time: 500 ms
  distance: 1 m
  brake_energy: 1 kJ
  holding_margin: 2
