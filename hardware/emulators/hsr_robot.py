"""The HSR's controllers, state and head camera, behind rosbridge."""

import asyncio
from base64 import b64encode
from functools import partial

import numpy as np
from scipy.interpolate import CubicHermiteSpline

from ...core.pose import Pose
from ..drivers import head_camera, hsr, hsr_hand, hsr_session
from ..drivers.rosbridge import Message
from .bridge import Action, Bridge, Goal
from .eye import Eye
from .plant import Move, Plant
from .serving import Ports

T_ODOM_BASE = Pose.from_rotvec((0, 0, 2.5), (1.3, -0.4, 0))
"""A robot has been driven about before it is parked."""

_FINGER_SPEED, _OPENING_FORCE = 0.1, 20.0
_SPRING_STIFFNESS = 4.0
"""N m a radian."""
_TICK = 0.004


class HsrRobot:
    def __init__(self, plant: Plant, eye: Eye, version: int, port: int) -> None:
        self._plant, self._eye, self._version, self._port = plant, eye, version, port
        actions: dict[str, Action] = {name: partial(self._follow, joints) for name, joints in hsr.CONTROLLERS.items()}
        self._bridge = Bridge(plant, version, actions | {hsr_hand.HAND: self._move_hand, hsr_hand.GRASP: self._grasp})
        self._effort = 0.0
        self._starting: list[Move] = []

    async def serve(self, ports: Ports) -> None:
        await self._bridge.serve(ports, self._port)
        ports.repeat(self._publish_state)
        ports.spawn(self._publish_images())

    def _publish_state(self) -> None:
        plant, bridge = self._plant, self._bridge
        header, joints = bridge.header(plant.time), plant.joints
        spring = 0.0 if plant.fingers_moving or plant.commanded_width > 0 else self._effort / _SPRING_STIFFNESS
        hand = [hsr_hand.motor_angle(plant.width) - spring, spring, spring]
        names = [*hsr.JOINTS[3:], hsr_hand.MOTOR, *hsr_hand.SPRINGS]
        bridge.publish(hsr_session.JOINT_STATES, {"header": header, "name": names, "position": [*joints[3:], *hand]})
        place = {"actual" if self._version == 1 else "feedback": {"positions": _moved(T_ODOM_BASE, joints[:3])}}
        bridge.publish(hsr_session.BASE_STATE, {"header": header, "joint_names": hsr.JOINTS[:3]} | place)
        bridge.publish(hsr_session.WRENCH, {"wrench": {"force": {"x": 1.0, "y": -0.5, "z": -plant.force}}})
        if "emergency_stop" in plant.faults or not plant.busy:
            bridge.publish(hsr_session.STOP_BUTTON, {"data": "emergency_stop" in plant.faults})

    async def _follow(self, joints: tuple[str, ...], goal: Goal) -> str:
        trajectory, plant = goal.request["trajectory"], self._plant
        order = [trajectory["joint_names"].index(name) for name in joints]
        indices = [hsr.JOINTS.index(name) for name in joints]
        points = trajectory["points"]
        positions = np.array([point["positions"] for point in points])[:, order]
        velocities = np.array([point["velocities"] for point in points])[:, order]
        if indices[0] == 0:
            positions = np.array([_moved(T_ODOM_BASE.inverse(), place) for place in positions])
            velocities[:, :2] = velocities[:, :2] @ T_ODOM_BASE.rotation[:2, :2]
            positions[:, 2] -= np.round((positions[:, 2] - plant.commanded[2]) / (2 * np.pi)) * 2 * np.pi
        if "ignored_move" in plant.faults:
            return ""
        times, start = [0, *map(self._seconds, points)], plant.commanded[indices]
        move = Move(indices, CubicHermiteSpline(times, [start, *positions], [0 * start, *velocities]), times[-1])
        await self._start_with_others(move)
        while not move.ended:
            if goal.cancelled:
                plant.brake()
            await asyncio.sleep(_TICK)
        return "" if move.completed else "path tolerance violated"

    async def _start_with_others(self, move: Move) -> None:
        """Goals sent together come moments apart, which a clock that runs fast would stretch."""
        self._starting.append(move)
        await asyncio.sleep(2 * _TICK)
        moves, self._starting = self._starting, []
        self._plant.start(*moves)

    def _seconds(self, point: Message) -> float:
        whole, nano = ("secs", "nsecs") if self._version == 1 else ("sec", "nanosec")
        return point["time_from_start"][whole] + point["time_from_start"][nano] / 1e9

    async def _move_hand(self, goal: Goal) -> str:
        angle = goal.request["trajectory"]["points"][-1]["positions"][0]
        return await self._grip(hsr_hand.FINGER_GAP + 2 * hsr_hand.FINGER_LENGTH * np.sin(angle), _OPENING_FORCE, 0)

    async def _grasp(self, goal: Goal) -> str:
        effort = -goal.request["effort"]
        return await self._grip(0, effort / hsr_hand.FINGER_LENGTH, effort) if 0 < effort < 1 else "effort out of range"

    async def _grip(self, width: float, force: float, effort: float) -> str:
        if "gripper_fault" in self._plant.faults:
            return "motor error"
        self._effort = effort
        self._plant.grip(width, force, _FINGER_SPEED)
        while self._plant.fingers_moving:
            await asyncio.sleep(_TICK)
        return ""

    async def _publish_images(self) -> None:
        plant, bridge = self._plant, self._bridge
        while True:
            await asyncio.sleep(0.02)
            topics = [name for name in (head_camera.INFO, head_camera.COLOR, head_camera.DEPTH) if bridge.wanted(name)]
            if not topics or "camera_stops" in plant.faults:
                continue
            exposed = 0 if "stale_frames" in plant.faults else plant.time
            color, depth = await asyncio.wrap_future(plant.submit(self._eye.registered))
            for topic in topics:
                bridge.publish(topic, {"header": bridge.header(exposed)} | self._picture(topic, color, depth))
            await asyncio.sleep(0.08)

    def _picture(self, topic: str, color: np.ndarray, depth: np.ndarray) -> Message:
        size = {"height": depth.shape[0], "width": depth.shape[1]}
        if topic == head_camera.INFO:
            matrix = self._eye.intrinsics.matrix
            matrices = {"K": matrix, "P": np.column_stack([matrix, np.zeros(3)])}
            spell = str.upper if self._version == 1 else str.lower
            return size | {spell(name): value.ravel().tolist() for name, value in matrices.items()}
        image, encoding = (
            (color, "rgb8") if topic == head_camera.COLOR else (np.rint(depth * 1000).astype("<u2"), "16UC1")
        )
        data = b64encode(image.tobytes()).decode()
        return size | {"encoding": encoding, "is_bigendian": 0, "step": image[0].nbytes, "data": data}


def _moved(T_new_old: Pose, place: np.ndarray) -> list[float]:
    heading = place[2] + T_new_old.as_rotvec()[2]
    return [*T_new_old.apply([*place[:2], 0])[:2], (heading + np.pi) % (2 * np.pi) - np.pi]
