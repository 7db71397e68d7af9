"""Getting episodes played, on workers or in this process, and into the run's folder in order."""

from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from functools import partial
from pathlib import Path

from ..core.errors import GraspGymError, InputError
from .diagnosis import Fault
from .player import SIMULATOR_TIMEOUT, Job, Player
from .pool import Lost, Pool
from .records import Record, RunWriter, Trial
from .settings import RunOptions, Settings
from .suites import Suite

Playing = Generator[None, None, None]
"""Yields whenever an episode has been written."""

_RETRIES = 2


def play_on_workers(
    suite: Suite, player: Callable[[Suite], Player], episodes: Iterable[int], options: RunOptions, writer: RunWriter
) -> Playing:
    settings = suite.settings
    send_folder = Path.cwd() if settings.has_plugins or settings.weights else None
    with Pool(partial(player, suite), options.workers, SIMULATOR_TIMEOUT, options.ray, send_folder) as pool:
        for episode, trials, facts in pool.map(partial(_see_through, pool, settings), episodes):
            for trial in trials:
                writer.add_trial(trial)
            writer.end_episode(episode, facts)
            yield


def play_on_robot(suite: Suite, episodes: Iterable[int], writer: RunWriter) -> Playing:
    """In this process, which has the operator's terminal. A real pick can't be repeated, so each is written at once."""
    player = Player(suite, writer.folder)
    with closing(player.env):
        for episode in episodes:
            playing = player.play(Job(episode))
            try:
                while True:
                    writer.add_trial(trial := next(playing))
                    print(f"Trial {len(writer.trials)}: {trial.record['object']}: {trial.record['cause'] or 'picked'}")
            except StopIteration as end:
                writer.end_episode(episode, end.value)
            yield


def check_options(settings: Settings, options: RunOptions) -> None:
    if not settings.simulated and (options.ray or (options.workers or 0) > 1):
        raise InputError(
            f"--backend {settings.backend} drives one robot, so it takes no --ray and no more --workers than 1."
        )


def _see_through(pool: Pool, settings: Settings, episode: int) -> tuple[int, list[Trial], Record]:
    """Play an episode to its end. Where the agent takes its worker down, play it again with that one pick failed."""
    faults: dict[int, Fault] = {}
    retries = 0
    while isinstance(result := pool.do(Job(episode, faults)), Lost):
        killed_from_outside = "SIGKILL" in result.reason and not settings.has_plugins and retries < _RETRIES
        if result.note is not None and not killed_from_outside:
            faults[result.note] = _fault(result, settings)
        elif (retries := retries + 1) > _RETRIES or result.timed_out:
            raise GraspGymError(
                f"In episode {episode}, the simulator's process {result.reason}.\n{result.stack}".strip()
            )
    return episode, *result


def _fault(lost: Lost, settings: Settings) -> Fault:
    if lost.timed_out:
        return Fault("time-out", f"No action within --timeout {settings.seconds_to_decide:g} s.\n{lost.stack}".strip())
    return Fault("agent error", f"The agent's process {lost.reason}.\n{lost.stack}".strip())
