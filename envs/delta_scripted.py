"""A scripted policy for low-level control: a source of demonstrations, and a bar for learned ones."""

from math import atan2, hypot

import numpy as np


def scripted_action(state: np.ndarray) -> np.ndarray:
    """From the state observation: line up over the target's narrow side, go down, close, and lift."""
    _, _, height, _, _, _, _, sinking, _, width, held, _, xx, yy, zz, xy, _, _, dx, dy, dz = state[:21].tolist()
    if held:
        return np.array([0, 0, 1, 0, -1], np.float32)
    # The hand's yawed frame closes along its x, so the target's long axis belongs along y.
    askew = 0.0 if hypot(xx - yy, 2 * xy) < 0.03 else atan2(-2 * xy, yy - xx) / 2
    lined_up = hypot(dx, dy) < 0.08 and abs(askew) < 0.15
    drop = max(dz + zz - 0.35, min(dz - 0.1, 0.06 - height) if zz < 0.25 else dz - 0.1, 0.04 - height)
    arrived = drop > -0.03 and abs(sinking) < 0.2
    rise = drop if lined_up or arrived or width < 0.8 else max(dz + zz + 0.2, drop)
    return np.clip([3 * dx, 3 * dy, 3 * rise, 3 * askew, -1 if arrived else 1], -1, 1).astype(np.float32)
