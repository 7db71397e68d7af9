"""Agents and planners by name."""

from pathlib import Path

from ..core.errors import InputError, unknown_name
from ..core.plugins import find_factory
from ..envs.setup import Setup
from ..perception.stages import Estimator, Translator, make_estimator, make_translator
from .oracle import OracleAgent, TruthSource
from .pipeline import PipelineAgent
from .stages import Agent, Planner

PLANNERS = {
    "ranked": "graspgym.agents.ranked:RankedPlanner",
    "annotated": "graspgym.agents.annotated:AnnotatedPlanner",
    "superquadric": "graspgym.agents.superquadric:SuperquadricPlanner",
}
PIPELINES = {
    "geometric": "ranked",
    "pyrapose": "annotated",
    "pyrapose-icp": "annotated",
    "ccm": "superquadric",
    "fused": "ranked",
}
"""Each has the estimator of its own name, and this planner."""
_WHOLE_AGENTS = {
    "centroid": "graspgym.agents.centroid:CentroidAgent",
    "antipodal": "graspgym.agents.antipodal:AntipodalAgent",
}
AGENTS = (*PIPELINES, "oracle", *_WHOLE_AGENTS)


def make_planner(name: str, setup: Setup) -> Planner:
    """A built-in planner, or a user's `module:factory`, which is called with the setup."""
    return find_factory("planner", name, PLANNERS)(setup)


def make_agent(
    name: str,
    setup: Setup,
    translator: str | Translator | None = None,
    estimator: str | Estimator | None = None,
    planner: str | Planner | None = None,
    weights: Path | str | None = None,
    truth: TruthSource | None = None,
) -> Agent:
    """A preset, or a user's `module:factory`, which is called with the setup.

    A stage that is given, by name or ready made, replaces the preset's. `truth` reaches the oracle alone.
    """
    if name not in AGENTS and ":" not in name:
        raise unknown_name("agent", name, [*AGENTS, "module:factory"])
    stages = {"translator": translator, "estimator": estimator, "planner": None if name == "oracle" else planner}
    if name not in PIPELINES and (given := [kind for kind, stage in stages.items() if stage is not None]):
        raise InputError(f"The agent {name!r} has no {given[0]} to replace. These have: {', '.join(PIPELINES)}.")
    if name != "oracle" and name not in PIPELINES:
        return find_factory("agent", name, _WHOLE_AGENTS)(setup)
    if planner is None or isinstance(planner, str):
        planner = make_planner(planner or PIPELINES.get(name, "ranked"), setup)
    if name == "oracle":
        if truth is None:
            raise InputError("The oracle needs the truth: make_agent('oracle', setup, truth=env.unwrapped.truth).")
        return OracleAgent(setup, truth, planner)
    folder = None if weights is None else Path(weights)
    if estimator is None or isinstance(estimator, str):
        estimator = make_estimator(estimator or name, setup.objects, folder)
    if isinstance(translator, str):
        translator = make_translator(translator, setup.objects, folder)
    return PipelineAgent(setup, estimator, planner, translator)
