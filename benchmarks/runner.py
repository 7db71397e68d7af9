"""Running a suite, from its settings to a finished folder."""

import json
import sys
import time
from collections.abc import Callable, Iterable, Sized
from contextlib import closing, suppress
from dataclasses import fields, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from .episodes import Playing, check_options, play_on_robot, play_on_workers
from .folders import RUNS, claimed_folder
from .player import Player
from .progress import notice_if_slow, progress
from .records import SETTINGS, SUMMARY, Record, Run, RunWriter, read_versioned, write_versioned
from .report import write_report
from .settings import RunOptions, Settings
from .suites import Suite
from .summary import summarize

Extension = Callable[[list[Record], Path], Record]
"""From a run's trials and folder, more keys for its summary."""


def run_suite(suite: str, **flags: Any) -> Run:
    """What `graspgym run` does, with its flags as keywords: `run_suite("graspa", agent="oracle", trials=20)`."""
    settings, options = split_flags(suite=suite, **flags)
    loaded = Suite.load(settings)
    extend = partial(_graspa_scores, loaded) if settings.protocol == "graspa" else None
    return execute(loaded, Player, options, extend=extend)


def split_flags(**flags: Any) -> tuple[Settings, RunOptions]:
    options = RunOptions(**{field.name: flags.pop(field.name) for field in fields(RunOptions) if field.name in flags})
    settings = Settings.of(**flags)
    check_options(settings, options)
    return settings, replace(options, out=options.out and Path(options.out))


def execute(
    suite: Suite,
    player: Callable[[Suite], Player],
    options: RunOptions,
    episodes: Iterable[int] | None = None,
    extend: Extension | None = None,
) -> Run:
    """Play the suite's episodes, or those given. Whatever stops the run, its finished trials are summarised."""
    start, description = suite.started, json.loads(json.dumps(suite.description()))
    out = options.out or (_latest_like(description) if options.resume else None)
    with claimed_folder(out, suite.settings.suite, options.resume) as folder:
        writer = _open(folder, description, suite.settings.simulated)
        start -= read_versioned(folder / SUMMARY, ("seconds",))["seconds"] if (folder / SUMMARY).exists() else 0
        try:
            _play(suite, player, suite.episodes() if episodes is None else episodes, options, writer)
            extra = extend(writer.trials, folder) if extend else {}
        except BaseException:
            _salvage(suite, RunWriter(folder), description | {"seconds": time.monotonic() - start})
            raise
        return _finish(suite, writer, description | extra | {"complete": True, "seconds": time.monotonic() - start})


def _play(
    suite: Suite, player: Callable[[Suite], Player], episodes: Iterable[int], options: RunOptions, writer: RunWriter
) -> None:
    settings, wanted = suite.settings, suite.settings.trials or sys.maxsize
    if len(writer.trials) >= wanted:
        return
    remaining = islice(episodes, len(writer.episodes), None)
    if settings.simulated:
        total = settings.trials or (len(episodes) if isinstance(episodes, Sized) else None)
        playing = _with_progress(play_on_workers(suite, player, remaining, options, writer), settings, total, writer)
    else:
        playing = play_on_robot(suite, remaining, writer)  # A live bar would draw over the operator's prompts.
    with closing(playing):
        for _ in playing:
            if len(writer.trials) >= wanted:
                break


def _with_progress(playing: Playing, settings: Settings, total: int | None, writer: RunWriter) -> Playing:
    successes = counted = 0
    with closing(playing), progress(settings.title, total) as update:
        with notice_if_slow("Still starting. The first run compiles code and samples grasps, and caches both.", 8):
            first = list(islice(playing, 1))
        for _ in chain(first, playing):
            successes += sum(trial["success"] for trial in writer.trials[counted:])
            counted = len(writer.trials)
            update(counted if settings.trials else len(writer.episodes), f"{successes} of {counted} picked")
            yield


def _open(folder: Path, description: Record, simulated: bool) -> RunWriter:
    if (folder / SETTINGS).exists():
        earlier = read_versioned(folder / SETTINGS, ("command", "settings"))
        if differing := _differences(earlier, description):
            raise InputError(
                f"Can't resume {folder}: this run differs in {', '.join(differing)}. That one was: {earlier['command']}"
            )
    write_versioned(folder / SETTINGS, description)
    writer = RunWriter(folder)
    writer.repair(keep_unfinished=not simulated)  # A real pick can't be made again.
    return writer


def _differences(earlier: Record, description: Record) -> list[str]:
    """Another number of trials may be asked for. Anything else would mix two experiments."""
    settings = [key for key, value in description["settings"].items() if earlier["settings"].get(key) != value]
    inputs = [key for key in ("suite_version", "cell", "objects", "files") if earlier.get(key) != description[key]]
    return [key for key in dict.fromkeys(settings + inputs) if key != "trials" or not description["settings"][key]]


def _latest_like(description: Record) -> Path:
    for path in sorted(RUNS.glob(f"*/{SETTINGS}"), reverse=True):
        with suppress(InputError):
            if not _differences(read_versioned(path, ("settings",)), description):
                return path.parent
    raise InputError(f"No run under {RUNS}/ has these settings. Name the one to resume with --out.")


def _salvage(suite: Suite, writer: RunWriter, facts: Record) -> None:
    """`writer` is read afresh from the disk, since an interrupt can fall between a write and its bookkeeping."""
    with suppress(OSError):  # On a full disk, the error that matters is the one being raised.
        if not writer.trials:
            writer.discard()
            return
        kept = (
            f"Stopped early. {len(writer.trials)} finished trials are kept in {writer.folder}; add --resume to go on."
        )
        print(kept, file=sys.stderr)
        _finish(suite, writer, facts | {"complete": False, "notes": ["This run was stopped before its end."]})


def _finish(suite: Suite, writer: RunWriter, facts: Record) -> Run:
    notes = [*facts.get("notes", ()), *suite.notes()]
    first = next(iter(writer.episodes), {})
    if first.get("colour_only"):
        notes.append("The estimator saw colour alone. Grasps and motion were still checked against depth.")
    if suite.settings.dry_run:
        notes.append("Nothing moved. A trial whose cause is `dry run` had a grasp and a clear path.")
    if first.get("renderer"):
        facts = facts | {"versions": facts["versions"] | {"renderer": first["renderer"]}}
    summary = (
        summarize(writer.trials, writer.episodes) | facts | {"seconds": round(facts["seconds"], 2), "notes": notes}
    )
    write_versioned(writer.folder / SUMMARY, summary)
    run = Run.open(writer.folder)
    write_report(run, lambda trial: replace(suite.settings, episode=trial["episode"], trials=None).command)
    return run


def _graspa_scores(suite: Suite, trials: list[Record], folder: Path) -> Record:
    from .graspa.run import score_run

    settings = suite.settings
    with closing(suite.open_env()) as env:
        scores = score_run(
            env, trials, folder, layout=settings.layout, isolation=settings.isolation, seed=settings.seed
        )
    return {"graspa": scores}
