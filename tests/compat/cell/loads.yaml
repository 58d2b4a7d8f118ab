version: 1
model: ../study/crane.urdf
payload: {link: hook, mass: 4 kg}
reaction_time: 12 ms
joints: {slew: {speed: 90 deg/s, drive_torque: 80 Nm}, latch: {rigid: true}}
table: false
program:
  trajectory: ../study/move.csv
  loads: [{at: 400 ms, load: 25%, shape: {type: sphere, center: [0, 0, 0], radius: 60 mm}}]
search: {failed_brakes: report}
