version: 1
model: ../study/crane.urdf
tool: hook
reaction_time: 12 ms
ramp_time: 100 ms
categories: [1]
joints:
  slew: {speed: 90 deg/s, drive_torque: 80 Nm, brake: {torque: 100 Nm, delay: 15 ms}}
  lift: {speed: 500 mm/s, brake: {torque: 400 N, delay: 20 ms}}
  latch: {rigid: true, position: [0, 0.01]}
table: false
program:
  moves:
    - {to: [0, 50 mm], acceleration: {slew: 200 deg/s^2, lift: 1 m/s^2}}
    - {to: [40 deg, 100 mm]}
  keep_out:
    ramp: {type: mesh, file: wedge.obj, scale: 1 cm, up: y, position: [1.5, 0, 0]}
accept: {untried: A safety-rated limit holds the speed.}
