version: 1
model: gantry.urdf
duration: 1 s
base: {position: [0, 0, 3 m], rpy: [0, 180 deg, 90 deg]}
joints:
  slide: {balancer: [[0, 2 kN], [500 mm, 1.5 kN]]}
  swing: {balancer: [[-90 deg, 4 kNm], [0, 500], [90 deg, -4 kNm]]}
  wrist: {balancer: []}
bodies:
  twin:
    model: gantry.urdf
    base: {rpy: [90 deg, 0, 0]}
    joints:
      swing: {balancer: [[0, 1 Nm], [1, 2 Nm]]}
