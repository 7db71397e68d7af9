"""PyraPose's settings: the paper's, and those that learn on a CPU."""

from dataclasses import dataclass

from ..learning.model import Config, Recipe
from ..learning.pyramid import Aggregation
from ..learning.resnet import BackboneConfig


@dataclass(frozen=True)
class PyraPoseConfig(Config):
    backbone: BackboneConfig = BackboneConfig()
    aggregation: Aggregation = "pfpn"
    normalised: bool = True
    width: int = 64
    correspondence_width: int = 96
    head_depths: tuple[int, int, int] = (2, 3, 1)
    """Of the location, correspondence and mask heads."""
    regularisation: float = 0.0
    huber: float = 0.02
    """Where the correspondence loss turns from square to linear, in anchor offsets."""
    window: int = 320
    zoom: float = 0.2
    turn: float = 0.3
    harsh_camera: bool = True
    class_width: int | None = None
    """Of the location and mask heads, where it is not `width`."""
    patches: bool = False
    """Read the corners with `PatchCorners`, not convolutions, and train on mosaics of small windows."""
    correspondence_weight: float = 0.125
    """The paper's. Early on, this term's gradient is mostly noise, which drowns the others'."""
    size_weight: float = 0.0
    surface_width: int = 0
    """Of the `SurfaceHead`; 0 leaves it out."""
    surface_weight: float = 0.5
    focal: float = 600.0
    """Frames are resized to about this focal length. Less is quicker to learn, and coarser."""
    detection_zoom: float = 1.0
    """Multiplies `focal` outside training. More suits objects that are small in the frame, and misjudges large ones."""


FAST = PyraPoseConfig(
    Recipe(batch_size=32, gpu_batch_size=256, learning_rate=2e-3, schedule="linear", blur=0.3, muon=True),
    BackboneConfig(rank=None, stages=3, pace=0.14),
    width=96,
    correspondence_width=256,
    head_depths=(1, 2, 0),
    window=128,
    zoom=0.25,
    class_width=64,
    patches=True,
    correspondence_weight=0.025,
    size_weight=2.0,
    surface_width=192,
    focal=480.0,
)
PAPER = PyraPoseConfig(
    Recipe(8, 8, 1e-5, (0.9, 0.999), "plateau", epoch_frames=50_000, epochs=200),
    BackboneConfig("timm/resnet50.a1_in1k", frozen_convolutions=14, rank=None),
    normalised=False,
    width=256,
    correspondence_width=512,
    head_depths=(4, 4, 4),
    regularisation=0.001,
    huber=1 / 9,
    window=640,
    zoom=0.0,
    turn=0.0,
    harsh_camera=False,
)
