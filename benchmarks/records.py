"""A run's folder: writing it so that a kill loses no finished episode, and reading it back."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..core.files import write_atomically

FORMAT_VERSION = 1
Record = dict[str, Any]

TRIALS, EPISODES, SETTINGS, SUMMARY = "trials.jsonl", "episodes.jsonl", "settings.json", "summary.json"


@dataclass
class Trial:
    """One pick, as a worker hands it over."""

    record: Record
    """Its line in `trials.jsonl`, which one seed always makes the same."""
    seconds: dict[str, float] = field(default_factory=dict)
    """For each stage."""
    pictures: dict[str, bytes] = field(default_factory=dict)
    """WebP files of a failure: its `overlay` and its `clip`."""


@dataclass(frozen=True)
class Run:
    folder: Path
    summary: Record
    trials: list[Record]

    @staticmethod
    def open(folder: Path | str) -> Run:
        folder = Path(folder)
        if not (folder / SUMMARY).is_file():
            hint = " It was cut short: finish it with --resume." if (folder / SETTINGS).is_file() else ""
            raise InputError(f"{folder} is not the folder of a finished run: it has no {SUMMARY}.{hint}")
        summary = read_versioned(folder / SUMMARY, ("trials", "success_rate", "interval", "settings", "objects"))
        trials = _read_lines(folder / TRIALS, ("index", "episode", "object", "success", "cause"))
        if len(trials) < summary["trials"]:
            raise InputError(f"{folder / TRIALS} has {len(trials)} of the run's {summary['trials']} trials.")
        return Run(folder, summary, trials[: summary["trials"]])

    @property
    def success_rate(self) -> float:
        return self.summary["success_rate"]

    @property
    def interval(self) -> tuple[float, float]:
        return tuple(self.summary["interval"])

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    def assert_success(self, at_least: float, benefit_of_doubt: bool = False) -> None:
        """Fail unless the whole 95% interval reaches `at_least`; with `benefit_of_doubt`, unless any of it does."""
        __tracebackhide__ = True
        if not 0 <= at_least <= 1:
            raise InputError(f"A success rate is from 0 to 1; got {at_least}.")
        low, high = self.interval
        if (high if benefit_of_doubt else low) >= at_least:
            return
        verdict = "is below" if high < at_least else "has too few trials to show that it reaches"
        spread = f"95% interval {low:.1%} to {high:.1%}"
        raise AssertionError(
            f"The success rate, {self.success_rate:.1%} of {len(self.trials)} ({spread}), {verdict} {at_least:.1%}.\n"
            f"Causes: {self.summary['causes']}\nReport: {self.report.absolute()}"
        )

    def picture(self, index: int, kind: str) -> Path:
        return _picture_path(self.folder, index, kind)


class RunWriter:
    """Appends to a run's folder. An episode's line in `episodes.jsonl` comes last, and vouches for its trials."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.episodes = read_episodes(folder)
        self.trials = _read_lines(folder / TRIALS, ("index", "episode")) if (folder / TRIALS).exists() else []
        while self._vouched > len(self.trials):
            self.episodes.pop()
        self._seconds: dict[str, float] = {}

    def repair(self, keep_unfinished: bool = False) -> None:
        """Before appending: drop a torn last line, and drop or close an episode that was cut short."""
        unfinished = self.trials[self._vouched :]
        if not keep_unfinished:
            del self.trials[self._vouched :]
        for name, records in ((EPISODES, self.episodes), (TRIALS, self.trials)):
            write_atomically(self.folder / name, "".join(json.dumps(record) + "\n" for record in records))
        if keep_unfinished and unfinished:
            self.end_episode(unfinished[0]["episode"], {})

    def discard(self) -> None:
        """Take back a run that never finished a trial, so that its folder can be used again."""
        for name in (TRIALS, EPISODES, SETTINGS):
            (self.folder / name).unlink(missing_ok=True)

    def add_trial(self, trial: Trial) -> None:
        record = {"index": len(self.trials), **trial.record}
        for kind, content in trial.pictures.items():
            write_atomically(_picture_path(self.folder, record["index"], kind), content)
        self._append(TRIALS, record)
        self.trials.append(record)
        for stage, seconds in trial.seconds.items():
            self._seconds[stage] = round(self._seconds.get(stage, 0) + seconds, 5)

    def end_episode(self, episode: int, facts: Record) -> None:
        made = 0
        while made < len(self.trials) and self.trials[-1 - made]["episode"] == episode:
            made += 1
        record = {"episode": episode, "trials": made, **facts, "seconds": self._seconds}
        self._append(EPISODES, record)
        self.episodes.append(record)
        self._seconds = {}

    @property
    def _vouched(self) -> int:
        return sum(episode["trials"] for episode in self.episodes)

    def _append(self, name: str, record: Record) -> None:
        with (self.folder / name).open("a", encoding="utf-8") as lines:
            lines.write(json.dumps(record) + "\n")
            lines.flush()
            os.fsync(lines.fileno())


def read_episodes(folder: Path) -> list[Record]:
    return _read_lines(folder / EPISODES, ("episode", "trials")) if (folder / EPISODES).exists() else []


def write_versioned(path: Path, content: Record) -> None:
    write_atomically(path, json.dumps({"format_version": FORMAT_VERSION, **content}, indent=1) + "\n")


def read_versioned(path: Path, keys: tuple[str, ...]) -> Record:
    content = _parsed(path.read_bytes(), ("format_version",), str(path))
    if content["format_version"] not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"{path} has format_version {content['format_version']!r}, from a newer graspgym. Upgrade to read it."
        )
    return _checked(content, keys, str(path))


def _picture_path(folder: Path, index: int, kind: str) -> Path:
    return folder / "failures" / f"{index:06d}-{kind}.webp"


def _read_lines(path: Path, keys: tuple[str, ...]) -> list[Record]:
    """The last line is left out if a kill or a full disk cut it short."""
    *lines, last = path.read_bytes().split(b"\n")
    records = [_parsed(line, keys, f"{path}, line {n}") for n, line in enumerate(lines, 1) if line.strip()]
    try:
        return [*records, _parsed(last, keys, "")]
    except InputError:
        return records


def _parsed(text: bytes, keys: tuple[str, ...], place: str) -> Record:
    try:
        return _checked(json.loads(text), keys, place)
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{place} is damaged: {error}.") from error


def _checked(content: Any, keys: tuple[str, ...], place: str) -> Record:
    if missing := [key for key in keys if not isinstance(content, dict) or key not in content]:
        raise InputError(f"{place} is damaged: it has no {missing[0]!r}.")
    return content
