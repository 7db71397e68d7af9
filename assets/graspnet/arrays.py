"""Reading GraspNet's `.npy` files, never as pickles."""

from pathlib import Path
from tokenize import TokenError

import numpy as np

from ...core.errors import InputError

MAX_NUMBERS = 17_000_000


def read_array(path: Path, what: str) -> np.ndarray:
    if not path.is_file():
        raise InputError(f"Missing {what}: expected at {path}.")
    try:
        # Mapping the file checks the size that its header claims before anything is allocated.
        mapped = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError, SyntaxError, TokenError, TypeError) as error:
        raise InputError(f"{path} should hold {what} as a plain NumPy array: {error}") from error
    if mapped.dtype.kind not in "fiu" or mapped.size > MAX_NUMBERS:
        raise InputError(f"{path} should hold up to {MAX_NUMBERS:,} numbers; it holds {mapped.dtype} {mapped.shape}.")
    return np.array(mapped, dtype=float)
