"""What every environment shares: a task in a cell, episodes by seed and index, and observations."""

from typing import Any, ClassVar

import gymnasium as gym
import numpy as np

from ..core.errors import InputError, unknown_name
from ..core.frame import Frame
from .backend import Rig
from .motion.gate import SafetyGate
from .motion.motion import Motion
from .scene import Scene, Task, Truth, episode_rngs
from .setup import Setup
from .spaces import MAX_LOOKS, Observation


class CellEnv(gym.Env[Any, Any]):
    metadata: ClassVar[dict[str, Any]] = {"render_modes": ["rgb_array", "human"], "render_fps": 20}  # pyright: ignore

    def __init__(
        self, task: Task, setup: Setup, rig: Rig, dry_run: bool = False, render_mode: str | None = None
    ) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise unknown_name("render mode", render_mode, self.metadata["render_modes"])
        self.task, self.setup, self.rig, self.render_mode = task, setup, rig, render_mode
        self.motion = Motion(SafetyGate(rig.backend, setup, dry_run), setup)
        self.scene = Scene((), ())
        self.wanted: dict[str, int] = {}
        self.looks_left, self.failures = MAX_LOOKS, 0
        self.frame: Frame | None = None
        self._seed: int | None = None
        self._episode = -1
        self._window: Any = None

    def begin_episode(self, seed: int | None, options: dict[str, Any] | None) -> None:
        """Set the table. It depends on the last seed given and on the episode's index, and on nothing else."""
        episode = (options or {}).get("episode", self._episode + 1 if seed is None else 0)
        if not isinstance(episode, int | np.integer) or episode < 0:
            raise InputError(f"An episode's index is a whole number from 0; got {episode!r}.")
        gym.Env.reset(self, seed=seed)
        if seed is not None or self._seed is None:
            self._seed = int(self.np_random.integers(2**63)) if seed is None else seed
        self._episode = int(episode)
        scene_rng, world_rng = episode_rngs(self._seed, self._episode)
        self.scene = self.task.scene(self._episode, scene_rng)
        self.wanted = self.rig.stage.reset(self.scene, world_rng)
        self.looks_left, self.failures = MAX_LOOKS, 0
        # Setting the table is where a real cell's operator confirms.
        self.motion.gate.resume()
        self.motion.gate.forget()

    def go_to_view(self, index: int = 0) -> None:
        """Move to where the camera sees the table. A robot that is elsewhere looks before it moves."""
        view = self.setup.views[index % len(self.setup.views)]
        if self.motion.gate.dry_run or np.abs(self.motion.joints() - view).max() < 0.005:
            return
        if self.motion.gate.surroundings is None:
            self.motion.observe()
        self.motion.move_joints(view)

    def observe(self) -> Observation:
        self.frame = self.motion.observe()
        return self.observation_of(self.frame)

    def observation_of(self, frame: Frame) -> Observation:
        assert frame.depth is not None and frame.T_cell_camera is not None
        return {
            "color": frame.color.copy(),
            "depth": frame.depth.copy(),
            "intrinsics": frame.intrinsics.matrix,
            "T_cell_camera": frame.T_cell_camera.matrix.copy(),
            "joints": self.motion.joints(),
            "gripper_width": np.array([self.motion.gripper_width()]),
            "wanted": np.array([self.wanted.get(name, 0) for name in self.setup.objects], np.int64),
            "looks_left": self.looks_left,
            "failures": self.failures,
        }

    def truth(self) -> Truth | None:
        """The privileged route, for scoring and for the oracle. A real robot has none."""
        return self.rig.simulation and self.rig.simulation.truth()

    def clip(self, width: int = 240, count: int = 16) -> list[np.ndarray]:
        """RGB pictures of the last pick, in simulation."""
        return self.rig.simulation.clip(width, count) if self.rig.simulation else []

    def render(self) -> Any:
        """What the camera sees now. `human` shows it in a window."""
        if self.render_mode is None:
            return None
        simulation = self.rig.simulation
        picture = (simulation.camera.picture(self.setup.intrinsics) if simulation else self.rig.backend.capture()).color
        if self.render_mode == "rgb_array":
            return picture
        from matplotlib import pyplot

        if self._window is None:
            axes = pyplot.figure("graspgym").add_axes((0, 0, 1, 1))
            axes.set_axis_off()
            self._window = axes.imshow(picture)
        self._window.set_data(picture)
        pyplot.pause(1 / self.metadata["render_fps"])
        return None

    def close(self) -> None:
        self.rig.backend.close()
        if self._window is not None:
            from matplotlib import pyplot

            pyplot.close(self._window.figure)
            self._window = None
