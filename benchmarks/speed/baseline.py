"""A scored trial as it is usually assembled: PyBullet's camera and inverse kinematics, and Open3D's registration.

It gets graspgym's scenes, robot, contact model, time step, sensor noise, calibration error and cached grasps for free,
and it neither plans nor checks for collisions.
"""

from pathlib import Path

import numpy as np

from ...agents.candidates import candidates
from ...core.bullet import connect
from ...core.frame import Frame
from ...core.grasp import Grasp
from ...core.pose import Pose
from ...core.shapes import box
from ...envs.backend import SUCCESS_HEIGHT
from ...envs.scene import episode_rngs
from ...envs.sensors import noisy_depth
from ...envs.sim.bodies import bullet_pose
from ...envs.sim.simulation import Simulation
from ..suites import Suite
from .pose_peers import Open3dEstimator
from .rendering import add_visual, camera_image

_ARM_JOINTS = 6
_STEPS_BETWEEN_SOLVES = 8


class UsualWay:
    def __init__(self, suite: Suite, scratch: Path) -> None:
        self._suite, self._setup = suite, suite.setup
        self._simulation, self._estimator = Simulation(self._setup), Open3dEstimator(suite.task.objects)
        self._world, self._studio = self._simulation.world, connect()
        meshes = {name: model.simplified() for name, model in suite.task.objects.items()}
        self._bodies = {
            name: self._studio.createMultiBody(0, -1, add_visual(self._studio, meshes[name], scratch))
            for name in meshes
        }
        table = add_visual(self._studio, box((*suite.cell.table.size, 0.02)), scratch)
        self._studio.createMultiBody(0, -1, table, (0, 0, -0.01))

    def trial(self, episode: int) -> bool:
        scene_rng, world_rng = episode_rngs(self._suite.settings.seed, episode)
        scene = self._suite.task.scene(episode, scene_rng)
        wanted = self._simulation.stage.reset(scene, world_rng)
        for index, pose in self._world.poses().items():
            self._studio.resetBasePositionAndOrientation(self._bodies[scene.objects[index].name], *bullet_pose(pose))
        intrinsics = self._setup.intrinsics
        color, depth, _ = camera_image(self._studio, intrinsics, self._simulation.camera.pose())
        frame = Frame(color, noisy_depth(depth.astype(np.float32), intrinsics, world_rng), intrinsics)
        for estimate in self._estimator.estimate(frame, wanted):
            grasp = self._most_downward(estimate.name, self._setup.T_mount_camera @ estimate.T_camera_object)
            return self._pick(grasp, scene.targets[0])
        return False

    def _most_downward(self, name: str, T_cell_object: Pose) -> Grasp:
        found = candidates(self._setup.objects[name], self._setup.robot.gripper)
        poses = T_cell_object.matrix @ found.poses
        off_centre = np.linalg.norm(found.contacts - self._setup.objects[name].mesh.center, axis=1)
        best = np.argmax((found.quality - 3 * off_centre) - 2 * poses[:, 2, 2] - 9 * (poses[:, 2, 3] < 0.015))
        # A parallel gripper is the same half a turn on; take the turn that the wrist is nearer to.
        pose, now = Pose(poses[best]), self._setup.robot.hand(self._world.joints())
        return Grasp(min(pose, pose @ Pose.from_rotvec((0, 0, np.pi)), key=now.angle_to), float(found.openings[best]))

    def _pick(self, grasp: Grasp, target: int) -> bool:
        world, force = self._world, self._setup.cell.gripper.force
        start, hand = world.center(target), self._setup.robot.gripper.hand_pose(grasp)
        world.command_gripper(grasp.opening, force)
        self._move(hand @ Pose.from_translation((0, 0, -0.1)), 1.0)
        self._move(hand, 0.5)
        world.command_gripper(0, force)
        for _ in range(round(0.5 / world.TIME_STEP / 4)):
            world.step(4)
        self._move(Pose.from_translation((0, 0, 0.15)) @ hand, 0.5)
        world.step(round(1 / world.TIME_STEP))
        return world.center(target)[2] - start[2] >= SUCCESS_HEIGHT

    def _move(self, T_cell_hand: Pose, seconds: float) -> None:
        world, robot = self._world, self._setup.robot
        start = robot.hand(world.joints())
        turn, shift = (start.inverse() @ T_cell_hand).as_rotvec(), T_cell_hand.translation - start.translation
        for phase in np.linspace(0, np.pi, round(seconds / world.TIME_STEP / _STEPS_BETWEEN_SOLVES) + 1)[1:]:
            share = (1 - np.cos(phase)) / 2
            waypoint = Pose.from_translation(share * shift) @ start @ Pose.from_rotvec(share * turn)
            goal = bullet_pose(waypoint @ robot.T_link_hand.inverse())
            solved = world.client.calculateInverseKinematics(
                world.robot_id, _ARM_JOINTS - 1, *goal, maxNumIterations=50, residualThreshold=1e-5
            )
            world.track(np.linspace(world.joints(), solved[:_ARM_JOINTS], _STEPS_BETWEEN_SOLVES + 1)[1:])
