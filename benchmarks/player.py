"""Playing episodes on a worker: the loop of observe, act and step, and what an agent's faults cost."""

import time
import traceback
from collections import Counter
from collections.abc import Generator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ..agents.stages import Agent, Trace
from ..core.errors import GraspGymError
from ..core.grasp import Grasp
from ..envs.sim.looks import find_look
from ..envs.spaces import Action, Observation, no_grasp, read_action
from ..perception.stages import Estimator
from .diagnosis import Diagnosis, Fault, Pick
from .pictures import failure_pictures
from .records import Record, Trial
from .suites import Suite
from .worker_loop import checkpoint

SIMULATOR_TIMEOUT = 900.0
"""Seconds, far past the first build of any cache."""


@dataclass(frozen=True)
class Job:
    episode: int
    faults: Mapping[int, Fault] = field(default_factory=dict)
    """The picks at which the agent took an earlier worker down with it. They fail without asking it again."""


class Player:
    """One environment and one agent, kept from episode to episode."""

    def __init__(self, suite: Suite, folder: Path | None = None) -> None:
        self.suite, self.settings = suite, suite.settings
        self.env = suite.open_env(folder)
        self.diagnosis = Diagnosis(suite.task.objects)
        self._agent: Agent | None = None

    def __call__(self, job: Job) -> tuple[list[Trial], Record]:
        trials, playing = [], self.play(job)
        try:
            while True:
                trials.append(next(playing))
        except StopIteration as end:
            return trials, end.value

    def play(self, job: Job) -> Generator[Trial, None, Record]:
        """Yields the episode's trials, and returns what there is to say about its table."""
        agent, step, over, table = self.agent_for(job.episode), 0, False, {}
        observation, seconds = self.reset(job.episode)
        while not over:
            pick, observation, over = self.pick(agent, observation, step, job.faults.get(step))
            yield self.trial(pick, job.episode, step, seconds)
            step, seconds = step + 1, {}
            table = {"cleared": pick.info["cleared"], "to_clear": pick.info["total"]} if self.suite.task.clears else {}
        uses_depth = getattr(getattr(agent, "estimator", None), "uses_depth", True)
        return table | ({} if uses_depth else {"colour_only": True}) | {"renderer": self._renderer()}

    def agent_for(self, episode: int) -> Agent:
        if self.settings.pose_error:
            from .injected import DisplacedEstimator

            return self.make_agent(
                DisplacedEstimator(self.env, *self.settings.pose_error, (self.settings.seed, episode))
            )
        self._agent = self._agent or self.make_agent(self.settings.estimator)
        return self._agent

    def make_agent(self, estimator: str | Estimator | None) -> Agent:
        from ..agents import make_agent

        settings = self.settings
        name = settings.agent_name if isinstance(estimator, str | None) else "geometric"
        weights = None if settings.weights is None else Path(settings.weights)
        truth = self.env.truth if name == "oracle" else None
        try:
            agent = make_agent(name, self.env.setup, settings.translator, estimator, settings.planner, weights, truth)
        except (Exception, SystemExit) as error:
            if isinstance(error, GraspGymError) or not settings.has_plugins:
                raise
            raise GraspGymError(f"The agent could not be made:\n{traceback.format_exc()}") from error
        if not callable(getattr(agent, "act", None)):
            raise GraspGymError(f"The agent {name!r} has no method act(observation).")
        return agent

    def reset(self, episode: int) -> tuple[Observation, dict[str, float]]:
        start = time.perf_counter()
        observation, _ = self.env.reset(seed=self.settings.seed, options={"episode": episode})
        return observation, {"scene": time.perf_counter() - start}

    def pick(
        self, agent: Agent, observation: Observation, step: int, fault: Fault | None = None
    ) -> tuple[Pick, Observation, bool]:
        """One trial, with any looks before it. Also returns the next observation, and whether the episode is over."""
        seconds: Counter[str] = Counter()
        while True:
            frame, wanted, truth = self.env.frame, dict(self.env.wanted), self.env.truth()
            action, trace = no_grasp(), None
            if fault is None:
                action, trace, fault = self._ask(agent, observation, step, seconds)
            following, _, terminated, truncated, info = self.env.step(action)
            seconds.update(self.env.seconds)
            if info["trial"]:
                grasp = asked if isinstance(asked := read_action(action), Grasp) else None
                pick = Pick(frame, wanted, truth, trace, grasp, info, fault, dict(seconds))
                return pick, following, terminated or truncated
            observation = following

    def trial(self, pick: Pick, episode: int, step: int, seconds: Mapping[str, float]) -> Trial:
        start = time.perf_counter()
        record = {"episode": episode, "step": step, **self.diagnosis.record(pick)}
        if self.settings.protocol == "graspa":
            from .graspa.trial import trial_scores

            record["scores"] = trial_scores(self.env, pick.truth, pick.grasp, pick.info)
        pictures = {} if record["success"] else failure_pictures(pick, record["object"], self.env)
        return Trial(record, {**seconds, **pick.seconds, "record": time.perf_counter() - start}, pictures)

    def _renderer(self) -> str | None:
        return find_look(self.settings.look).renderer().name if self.settings.simulated else None

    def _ask(
        self, agent: Agent, observation: Observation, step: int, seconds: Counter[str]
    ) -> tuple[Action, Trace | None, Fault | None]:
        checkpoint(step, self.settings.seconds_to_decide)
        start = time.perf_counter()
        action, fault = _guarded(agent, observation)
        checkpoint(None, SIMULATOR_TIMEOUT)
        trace = found if isinstance(found := getattr(agent, "trace", None), Trace) and not fault else None
        seconds.update(trace.seconds if trace and trace.seconds else {"agent": time.perf_counter() - start})
        return action, trace, fault


def _guarded(agent: Agent, observation: Observation) -> tuple[Action, Fault | None]:
    try:
        action = agent.act(observation)
        read_action(action)
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        lines = traceback.format_exception(type(error), error, error.__traceback__ and error.__traceback__.tb_next)
        return no_grasp(), Fault("agent error", "".join(lines))
    return action, None
