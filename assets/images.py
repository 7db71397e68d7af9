"""Reading and writing colour, depth and mask images."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from ..core.errors import InputError
from ..core.files import write_atomically
from ..core.frame import MAX_PIXELS

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp")


def image_files(folder: Path) -> list[Path]:
    """The images in and below `folder`, sorted, without hidden files."""
    found = (path for path in folder.rglob("[!.]*") if path.suffix.lower() in IMAGE_SUFFIXES)
    return sorted(path for path in found if path.is_file())


def image_size(path: Path) -> tuple[int, int]:
    """Width and height, from the header alone."""
    with _opened(path) as image:
        return image.size


def read_color(path: Path) -> np.ndarray:
    """RGB uint8 from a colour, grey, palette or 16-bit image; alpha is dropped."""
    with _opened(path) as image:
        if image.mode.startswith(("I", "F")):
            levels = np.asarray(image, dtype=np.float32)
            # Industrial cameras put 10 or 12 bits in a 16-bit file, so the brightest pixel sets the range.
            grey = (levels * (255 / max(float(levels.max()), 1e-9))).round().astype(np.uint8)
            return np.repeat(grey[..., None], 3, axis=2)
        return np.array(image.convert("RGB"))


def read_depth(path: Path, metres_per_unit: float) -> np.ndarray:
    """z in metres, float32, with 0 where there is no reading."""
    with _opened(path) as image:
        if not image.mode.startswith(("I", "F")):
            raise InputError(
                f"The depth image {path} must have one channel of 16 or 32 bits; its mode is {image.mode}."
            )
        depth = np.asarray(image, dtype=np.float32) * np.float32(metres_per_unit)
    return np.where(np.isfinite(depth) & (depth > 0), depth, np.float32(0))


def read_mask(path: Path) -> np.ndarray:
    with _opened(path) as image:
        return np.asarray(image.convert("L")) > 0


def encode_image(array: np.ndarray, suffix: str) -> bytes:
    """An RGB, grey or uint16 array as the bytes of a file with this suffix."""
    pixels = cv2.cvtColor(array, cv2.COLOR_RGB2BGR) if array.ndim == 3 else array
    return cv2.imencode(suffix, pixels)[1].tobytes()


def write_image(path: Path, array: np.ndarray) -> None:
    write_atomically(path, encode_image(array, path.suffix))


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path) as image:
            if image.width * image.height > MAX_PIXELS:
                raise InputError(f"The image {path} has over {MAX_PIXELS:,} pixels: {image.width}×{image.height}.")
            yield image
    except InputError:
        raise
    except FileNotFoundError as error:
        raise InputError(f"The image {path} is missing.") from error
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"Can't read the image {path}: {error}.") from error
