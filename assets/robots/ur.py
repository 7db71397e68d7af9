"""The UR5 and UR5e, from Universal Robots' published Denavit-Hartenberg figures, with a Robotiq 2F-85."""

from dataclasses import dataclass
from math import acos, asin, atan2, cos, hypot, pi, sin

import numpy as np

from ...core.pose import Pose
from .gripper import ROBOTIQ_2F_85
from .robot import Joint, Link, Robot
from .shapes import Shape

_NAMES = ("shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3")
_TWISTS = (pi / 2, 0, 0, pi / 2, -pi / 2, 0)
_MASSES = (3.7, 8.4, 2.3, 1.2, 1.2, 0.2)
_COUPLING = 0.011
_BLUE, _GREY, _SILVER = (110, 165, 205), (95, 98, 104), (196, 199, 204)


@dataclass(frozen=True, eq=False, kw_only=True)
class UniversalRobot(Robot):
    lengths: tuple[float, ...]
    """d1, a2, a3, d4, d5, d6."""

    def usual_base(self, table_depth: float, table_height: float) -> Pose:
        return Pose.from_translation((0, -0.52, 0))

    def _solve(self, T_base_flange: np.ndarray, near: np.ndarray) -> np.ndarray:
        """The closed form: up to eight solutions, by shoulder, wrist and elbow."""
        d1, a2, a3, d4, d5, d6 = self.lengths
        (xx, yx, zx, px), (xy, yy, zy, py), (xz, yz, zz, pz) = T_base_flange[:3].tolist()
        wx, wy, wz = px - d6 * zx, py - d6 * zy, pz - d6 * zz
        if hypot(wx, wy) < d4:
            return np.empty((0, 6))
        bearing, skew = atan2(wy, wx), asin(d4 / hypot(wx, wy))
        solutions = []
        for q1 in (bearing + skew, bearing + pi - skew):
            s1, c1 = sin(q1), cos(q1)
            bend = acos(max(-1.0, min(1.0, zx * s1 - zy * c1)))
            for side in (1, -1):
                # With the wrist straight, its last joint is parallel to the elbow, and free.
                q6 = atan2(side * (yy * c1 - yx * s1), side * (xx * s1 - xy * c1)) if sin(bend) > 1e-7 else near[5]
                s6, c6 = sin(q6), cos(q6)
                # The fifth axis, outwards and upwards in the plane of the arm.
                out, up = -(xx * s6 + yx * c6) * c1 - (xy * s6 + yy * c6) * s1, -(xz * s6 + yz * c6)
                x, y = wx * c1 + wy * s1 - d5 * out, wz - d1 - d5 * up
                elbow_cosine = (x * x + y * y - a2 * a2 - a3 * a3) / (2 * a2 * a3)
                for q3 in (acos(elbow_cosine), -acos(elbow_cosine)) if abs(elbow_cosine) <= 1 else ():
                    q2 = atan2(y, x) - atan2(a3 * sin(q3), a2 + a3 * cos(q3))
                    solutions.append((q1, q2, q3, atan2(out, -up) - q2 - q3, side * bend, q6))
        return np.array(solutions).reshape(-1, 6)


def ur5() -> Robot:
    return _build("ur5", (0.089159, -0.425, -0.39225, 0.10915, 0.09465, 0.0823), (0.136, 0.016))


def ur5e() -> Robot:
    return _build("ur5e", (0.1625, -0.425, -0.3922, 0.1333, 0.0997, 0.0996), (0.138, 0.007))


def _build(name: str, lengths: tuple[float, ...], arm_offsets: tuple[float, float]) -> Robot:
    d1, a2, a3, d4, d5, d6 = lengths
    offsets = [(0, 0, d1), (a2, 0, 0), (a3, 0, 0), (0, 0, d4), (0, 0, d5), (0, 0, d6)]
    steps = [Pose.from_rotvec((twist, 0, 0), offset) for twist, offset in zip(_TWISTS, offsets, strict=True)]
    origins = [Pose.identity(), *steps]
    ranges = [pi if joint == "elbow" else 2 * pi for joint in _NAMES]
    return UniversalRobot(
        name=name,
        lengths=lengths,
        joints=tuple(Joint(f"{_NAMES[i]}_joint", -ranges[i], ranges[i], pi, 150 if i < 3 else 28) for i in range(6)),
        links=tuple(Link(i - 1, origins[i], i, mass=_MASSES[i]) for i in range(6)),
        shapes=_shapes(lengths, *arm_offsets),
        self_collisions=((-1, 2), (-1, 3), (-1, 4), (-1, 5), (0, 3), (0, 4), (0, 5), (1, 3), (1, 4), (1, 5), (2, 5)),
        home=np.array([-1.6, -2.3, 1.9, -1.17, -pi / 2, -1.6]),
        gripper=ROBOTIQ_2F_85,
        flange_link=5,
        T_link_flange=steps[5],
        hand_offset=_COUPLING,
        hand_yaw=pi / 2,
    )


def _shapes(lengths: tuple[float, ...], upper: float, fore: float) -> tuple[Shape, ...]:
    """`upper` and `fore` are the tubes' distances from the plane of the shoulder's axis."""
    d1, a2, a3, d4, d5, d6 = lengths
    return (
        Shape.box(-1, (0, 0, 0.012), (0.15, 0.15, 0.02), _GREY, radius=0.009),
        Shape.capsule(0, (0, 0, 0.078), (0, 0, d1 + 0.02), 0.062, _GREY),
        Shape.capsule(1, (0, 0, 0.06), (0, 0, upper + 0.02), 0.062, _BLUE),
        Shape.capsule(1, (0, 0, upper), (a2, 0, upper), 0.046, _SILVER),
        Shape.capsule(1, (a2, 0, 0.09), (a2, 0, upper + 0.02), 0.062, _BLUE),
        Shape.capsule(2, (0, 0, fore + 0.01), (0, 0, 0.06), 0.058, _GREY),
        Shape.capsule(2, (0, 0, fore), (a3, 0, fore), 0.04, _SILVER),
        Shape.capsule(2, (a3, 0, fore - 0.025), (a3, 0, d4 - 0.06), 0.041, _BLUE),
        Shape.capsule(3, (0, 0.025, d4), (0, -d5 + 0.06, d4), 0.041, _BLUE),
        Shape.capsule(4, (0, -0.025, d5), (0, d6 - 0.03, d5), 0.041, _GREY),
    )
