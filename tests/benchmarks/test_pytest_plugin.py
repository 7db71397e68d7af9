import re
import subprocess
import sys
from pathlib import Path

GATE = """
def test_modest(run_suite):
    run_suite("graspa", agent="oracle", painted=True, workers=0).assert_success(0.3)

def test_ambitious(run_suite):
    run_suite("graspa", agent="oracle", painted=True, workers=0).assert_success(0.9)
"""
PAGE = """# Results
<!-- graspgym results -->
| run |
|---|
| ambitious | stale |
| older | kept |
<!-- end of graspgym results -->
More words.
"""


def test_a_users_gate_and_results_table(tmp_path):
    (tmp_path / "test_gate.py").write_text(GATE)
    (tmp_path / "results.md").write_text(PAGE)
    command = [
        sys.executable,
        "-m",
        "pytest",
        "--graspgym-trials=2",
        "--graspgym-table=results.md",
        "--graspgym-out=kept",
    ]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert "1 failed, 1 passed" in output and "too few trials to show that it reaches 90.0%" in output
    assert Path(re.search(r"Report: (\S+kept\S+report\.html)", output)[1]).exists()
    page = (tmp_path / "results.md").read_text()
    assert page.startswith("# Results\n") and page.endswith("More words.\n") and "stale" not in page
    assert "| older | kept |" in page and "| modest | 2 | 100.0% | 34.2% to 100.0% |" in page
