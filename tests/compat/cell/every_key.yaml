version: 1
model: ../study/crane.urdf
report: {customer: Müller & Söhne, serial_number: "0042", revision: B}
base: {position: [0, 0, 500 mm], rpy: [0, 0, 30 deg]}
payload:
  link: hook
  mass: 4 kg
  shape:
    - {type: box, center: [0, 0, 0], size: [0.1, 0.2, 0.1], rpy: [0, 0, 10 deg]}
    - {type: mesh, file: wedge.obj, scale: 1 mm, position: [0, 0, -100 mm], orientation: [0, 0, 0, 1]}
reaction_time: 12 ms
ramp_time: 100 ms
categories: [1]
joints:
  slew: {speed: 90 deg/s, drive_torque: 80 Nm, brake: {torque: 100 Nm, delay: 15 ms}, limits: [-170 deg, 170 deg]}
  lift: {speed: 500 mm/s, brake: {torque: 400 N, delay: 20 ms}, balancer: [[0, 50 N], [300 mm, 60 N]]}
  latch: {rigid: true}
table: false
program:
  speed: 90%
  highest_speed: true
  every: 500 ms
  failed_brakes: skip
  moves:
    - to: {slew: 0, lift: 50 mm}
      speed: {slew: 80%, lift: 200 mm/s}
      acceleration: {slew: 200 deg/s^2, lift: 1 m/s^2}
      load: 50%
      shape: {type: sphere, center: [0, 0, 0], radius: 60 mm}
    - {to: [40 deg, 100 mm], wait: 100 ms, load: 100%}
  keep_out:
    post: {type: cylinder, center: [0, 1.5, 1], radius: 100 mm, height: 2 m, clearance: 200 mm}
    ramp: {type: mesh, file: wedge.obj, scale: 1 cm, position: [1.5, 0, 0], rpy: [0, 0, 45 deg]}
safeguards:
  door: {type: light_curtain, edge: [[1.2, -2], [1.2, 2]], resolution: 30 mm, response: 15 ms, category: 1, hazard: program}
  gate: {type: beams, edge: [[-3, -2], [-3, 2]], response: 20 ms, intrusion: 1200 mm}
  aisle:
    {type: scanner, edge: [[-3, 3], [3, 3], [3, 0]], height: 200 mm, resolution: 60 mm, response: 80 ms, margin: 100 mm, edition: 2010}
duration: 1 s
step: 2 ms
