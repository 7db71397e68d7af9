"""Filling the report's template."""

from base64 import b64encode
from collections.abc import Callable
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ...core.files import write_atomically
from ..records import Record, Run
from ..terminal import span

MAX_BYTES = 19_000_000
MAX_FAILURES_SHOWN = 2000
_DETAIL_LENGTH = 1500

CAUSES = {
    "not detected": "The estimator gave no pose for an object that was asked for.",
    "wrong pose": "The pose that was used is far from the truth.",
    "no grasp": "The agent found no grasp that it trusted.",
    "unreachable": "The arm has no path to the grasp.",
    "collision": "The hand or the arm hit something, or would have.",
    "missed": "The fingers closed on nothing.",
    "slipped": "The object left the fingers during the lift or the hold.",
    "wrong object": "Another object than one asked for was lifted.",
    "time-out": "The agent ran out of time.",
    "agent error": "The agent raised an exception, or its process died.",
}


def write_report(run: Run, command_for: Callable[[Record], str]) -> None:
    """`command_for` gives the command that repeats one trial."""
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parents[1]), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters |= {"percent": "{:.1%}".format, "span": span}
    failed = [trial for trial in run.trials if not trial["success"]][:MAX_FAILURES_SHOWN]
    cards = [_card(run, trial, command_for(trial)) for trial in failed]
    template = environment.get_template("report/report.html")

    def page() -> bytes:
        return template.render(summary=run.summary, failures=cards, meanings=CAUSES).encode(errors="replace")

    _embed(cards, run.folder, MAX_BYTES - len(page()))
    write_atomically(run.report, page())


def _card(run: Run, trial: Record, command: str) -> Record:
    paths = {kind: run.picture(trial["index"], kind) for kind in ("overlay", "clip")}
    links = {kind: path.relative_to(run.folder).as_posix() if path.exists() else None for kind, path in paths.items()}
    detail = (trial.get("detail") or "")[-_DETAIL_LENGTH:]
    return {"pose_error": None, "outcome": None, "step": 0} | trial | links | {"command": command, "detail": detail}


def _embed(cards: list[Record], folder: Path, budget: int) -> None:
    """Put overlays, then clips, in the page while there is room. The rest stay links into the run's folder."""
    for kind in ("overlay", "clip"):
        for card in cards:
            if card[kind] is not None:
                embedded = "data:image/webp;base64," + b64encode((folder / card[kind]).read_bytes()).decode()
                if len(embedded) > budget:
                    return
                card[kind], budget = embedded, budget - len(embedded)
