"""A scenario's robot in Pinocchio, read from its URDF with none of the product's code."""

import xml.etree.ElementTree as ET

import numpy as np
import pinocchio as pin
from scipy.spatial.transform import Rotation

import vtm_bullet as vtm


class Robot:
    """The configuration x is [base position, quaternion] if it floats, then joints in the scenario's order.

    The velocity u is in the same order; a floating base's part is in its own axes, as Pinocchio has it.
    """

    def __init__(self, scenario):
        path, base = str(scenario.model.source), scenario.base
        self.floating, self.names = base.floating, scenario.model.joints
        root = (pin.JointModelFreeFlyer(),) if self.floating else ()
        self.model = model = pin.buildModelFromUrdf(path, *root)
        self.joints = [model.joints[model.getJointId(name)] for name in self.names]
        self.first = 6 * self.floating
        self.columns = np.array([*range(self.first), *(joint.idx_v for joint in self.joints)], dtype=int)
        self.unbounded = np.array([joint.nq == 2 for joint in self.joints], dtype=bool)
        self.places = np.array([joint.idx_q for joint in self.joints], dtype=int)
        turn = Rotation.from_quat(base.orientation)
        model.gravity.linear = np.array(
            scenario.gravity if self.floating else turn.inv().apply(scenario.gravity)
        )
        if load := scenario.payload:
            frame = model.frames[model.getFrameId(load.link, pin.BODY)]
            inertia = pin.Inertia(load.mass, np.array(load.center), np.array(load.inertia))
            model.inertias[frame.parentJoint] += frame.placement.act(inertia)

        def by_joint(given, default):
            return np.array([given.get(name, each) for name, each in zip(self.names, default, strict=True)])

        own = self.columns[self.first :]
        self.rotor = by_joint(scenario.rotor_inertia, np.zeros(len(own)))
        self.damping = by_joint(scenario.damping, model.damping[own])
        self.friction = by_joint(scenario.friction, model.friction[own])
        self.stiffness = by_joint(scenario.stiffness, np.zeros(len(own)))
        self.rest = by_joint(scenario.rest, np.zeros(len(own)))
        self.balancers = {self.names.index(name): np.array(x).T for name, x in scenario.balancer.items()}
        self.restitution = by_joint(scenario.restitution, np.zeros(len(own)))
        limits = np.column_stack([model.lowerPositionLimit, model.upperPositionLimit])[self.places]
        limits[self.unbounded] = -np.inf, np.inf
        self.lower, self.upper = by_joint(scenario.limits, limits).reshape(-1, 2).T
        self.mimic_rows = self._mimic_rows(path)
        self.frames = {name: self._add_frame(name, each) for name, each in scenario.switches.items()}
        self.data = model.createData()

        self.x, self.u = np.array(scenario.q), np.array(scenario.v)
        if self.floating:
            self.x = np.concatenate([base.position, base.orientation, self.x])
            twist = turn.inv().apply([base.velocity, base.angular_velocity])
            self.u = np.concatenate([*twist, self.u])

    def _mimic_rows(self, path):
        rows = []
        for joint in ET.parse(path).getroot().findall("joint"):
            mimic = joint.find("mimic")
            if mimic is not None and joint.get("name") in self.names:
                ratio = float(mimic.get("multiplier", 1))
                rows.append(self.unit(joint.get("name")) - ratio * self.unit(mimic.get("joint")))
        return rows

    def _add_frame(self, name, switch):
        if isinstance(switch, vtm.Brake):
            return None
        link = self.model.frames[self.model.getFrameId(switch.link, pin.BODY)]
        placement = link.placement * pin.SE3(np.eye(3), np.array(getattr(switch, "point", (0.0, 0.0, 0.0))))
        return self.model.addFrame(pin.Frame(f"switch {name}", link.parentJoint, placement, pin.OP_FRAME))

    def unit(self, joint):
        return np.eye(len(self.columns))[self.first + self.names.index(joint)]

    def angles(self, x):
        return x[7 * self.floating :]

    def _native(self, x, u):
        q, v, angles = np.zeros(self.model.nq), np.zeros(self.model.nv), self.angles(x)
        if self.floating:
            q[:3], q[3:7] = x[:3], x[3:7] / np.linalg.norm(x[3:7])
        q[self.places] = np.where(self.unbounded, np.cos(angles), angles)
        q[self.places[self.unbounded] + 1] = np.sin(angles[self.unbounded])
        v[self.columns] = u
        return q, v

    def dynamics(self, x, u):
        """Return M and the bias force, with that of springs and balancers."""
        q, v = self._native(x, u)
        M = pin.crba(self.model, self.data, q)
        M = (np.triu(M) + np.triu(M, 1).T)[np.ix_(self.columns, self.columns)]
        M[self.first :, self.first :] += np.diag(self.rotor)
        bias, angles = pin.nonLinearEffects(self.model, self.data, q, v)[self.columns], self.angles(x)
        bias[self.first :] += self.stiffness * (angles - self.rest)
        for j, curve in self.balancers.items():
            bias[self.first + j] -= np.interp(angles[j], *curve)
        return M, bias

    def rows(self, x, u, switches):
        """Return J and dJ/dt u for ideal switches, by name, and for the mimic joints."""
        J, drift = [*self.mimic_rows], [0.0] * len(self.mimic_rows)
        for name, switch in switches.items():
            if isinstance(switch, vtm.Brake):
                J.append(self.unit(switch.joint))
                drift.append(0.0)
                continue
            jacobian, acceleration = self._relative_motion(
                x, u, self.frames[name], getattr(switch, "to", None)
            )
            pick = np.eye(6)[: 6 if isinstance(switch, vtm.Clamp) else 3]
            if isinstance(switch, vtm.KnifeEdge):
                pick = np.array([switch.normal]) @ pick
            J += list(pick @ jacobian[:, self.columns])
            drift += list(pick @ acceleration)
        return np.reshape(J, (len(J), len(u))), np.array(drift)

    def _relative_motion(self, x, u, frame, to):
        model, data = self.model, self.data
        q, v = self._native(x, u)
        pin.computeJointJacobians(model, data, q)
        pin.forwardKinematics(model, data, q, v, np.zeros(model.nv))
        pin.updateFramePlacements(model, data)

        def motion(each):
            jacobian = pin.getFrameJacobian(model, data, each, pin.LOCAL).reshape(6, -1)
            return (
                jacobian,
                pin.getFrameVelocity(model, data, each),
                pin.getFrameAcceleration(model, data, each),
            )

        J, twist, acceleration = motion(frame)
        if to is None:
            return J, acceleration.vector
        other = model.getFrameId(to, pin.BODY)
        X = data.oMf[frame].actInv(data.oMf[other])
        other_J, other_twist, other_acceleration = motion(other)
        relative = acceleration - X.act(other_acceleration) + twist.cross(X.act(other_twist))
        return J - X.action @ other_J, relative.vector

    def rate(self, x, u):
        """Return dx/dt."""
        if not self.floating:
            return u
        vector, scalar, w = x[3:6], x[6], u[3:6]
        turning = np.append(scalar * w + np.cross(vector, w), -vector @ w) / 2
        return np.concatenate([Rotation.from_quat(x[3:7]).apply(u[:3]), turning, u[6:]])

    def own_axes(self, x, v):
        """Return u for a velocity as the product reports it."""
        if not self.floating:
            return v
        return np.concatenate([*Rotation.from_quat(x[3:7]).inv().apply(v[:6].reshape(2, 3)), v[6:]])

    def base(self, x, u):
        """Return the base's state as the product reports it: position, quaternion, and twist in world axes."""
        twist = Rotation.from_quat(x[3:7]).apply(u[:6].reshape(2, 3))
        return np.concatenate([x[:3], x[3:7] / np.linalg.norm(x[3:7]), *twist])
