version: 1
model: boom.xacro
xacro_args: {mass: 5}
duration: 1 s
joints:
  swing:
    friction: 30 Nm
    track: {times: [0, 1], positions: [0, 1], velocities: [0, 0], bandwidth: 0, breakaway: true}
