"""The entry point of `--backend real`."""

from pathlib import Path

from ..envs.backend import Rig
from ..envs.setup import Setup
from .backend import RealBackend
from .devices import Devices
from .frame_log import FrameLog
from .judge import RealJudge
from .operators import Operator
from .stage import RealStage


def open_real(
    setup: Setup,
    *,
    look: str = "realistic",
    dry_run: bool = False,
    frames: Path | None = None,
    operator: Operator | None = None,
    review: bool = True,
) -> Rig:
    """Check the cell file. Nothing connects before the first reset, and nothing moves before the operator agrees.

    Frames are saved in `frames`. With `review`, the operator is shown each verdict, and may correct it.
    `look` is the simulator's: a real cell looks as it does.
    """
    devices = Devices(setup)
    devices.settings.required_address()
    log = FrameLog(frames, setup.objects) if frames else None
    stage = RealStage(backend := RealBackend(devices, operator or devices.operator(), log), log, dry_run)
    return Rig(backend, stage, RealJudge(stage, review))
