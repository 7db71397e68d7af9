"""What a synthetic scene may look like."""

from dataclasses import dataclass

from ...core.errors import InputError, unknown_name

PLACEMENTS = ("resting", "upright", "dropped", "air", "alone")
STYLES = ("random", "plain")
MAX_TARGETS = 12

Range = tuple[float, float]


@dataclass(frozen=True)
class SceneSettings:
    placements: tuple[str, ...] = ("resting", "resting", "resting", "upright", "air")
    """Each frame draws one of these, so a repeat counts as weight.

    `resting` is on any stable face, `upright` has the mesh's z up, `dropped` falls by physics, `air` floats at a
    uniform rotation, and `alone` is one such object with nothing else in the scene.
    """
    style: str = "random"
    """`random` varies lights, materials, backgrounds and distractors; `plain` is one light, on black."""
    width: int = 640
    height: int = 480
    field_of_view: Range = (52.0, 62.0)
    """Degrees across the image."""
    distance: Range = (0.45, 1.3)
    elevation: Range = (15.0, 90.0)
    """Degrees above the table."""
    max_distractors: int = 24
    depth_noise: bool = True

    def __post_init__(self) -> None:
        for placement in self.placements:
            if placement not in PLACEMENTS:
                raise unknown_name("placement", placement, PLACEMENTS)
        if self.style not in STYLES:
            raise unknown_name("style", self.style, STYLES)
        if not (32 <= self.width <= 4096 and 32 <= self.height <= 4096):
            raise InputError(f"A frame's sides must be from 32 to 4096 pixels; got {self.width}×{self.height}.")
        if not 0 < self.elevation[0] <= self.elevation[1] <= 90:
            raise InputError(f"Elevations are degrees above 0 and up to 90, the lower first; got {self.elevation}.")
        if not 0.1 <= self.distance[0] <= self.distance[1] <= 5:
            raise InputError(f"Camera distances are in metres, from 0.1 to 5, the nearer first; got {self.distance}.")
