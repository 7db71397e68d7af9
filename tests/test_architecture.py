"""The rules that hold the tree together."""

import ast
import tomllib
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MAY_IMPORT = {
    "core": set(),
    "assets": {"core"},
    "perception": {"core", "assets"},
    "envs": {"core", "assets"},
    "agents": {"core", "assets", "perception", "envs"},
    "hardware": {"core", "assets", "envs"},
    "benchmarks": {"core", "assets", "perception", "envs", "agents", "hardware"},
}


def package_of(path):
    return ".".join(["graspgym", *path.parent.relative_to(ROOT).parts])


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_a_folder_imports_only_what_it_may(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom):
                parts = resolve_name("." * node.level + (node.module or ""), package_of(path)).split(".")
                if parts[0] == "graspgym":
                    assert parts[1] in MAY_IMPORT[folder] | {folder}, f"{path}:{node.lineno}"


def test_every_package_goes_into_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    assert set(listed) == {package_of(path) for folder in MAY_IMPORT for path in (ROOT / folder).rglob("__init__.py")}
