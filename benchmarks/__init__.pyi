from .comparison import compare_runs as compare_runs
from .exporting import export as export
from .records import Run as Run
from .replaying import replay as replay
from .runner import run_suite as run_suite
from .sweeps import sweep as sweep
