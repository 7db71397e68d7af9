import numpy as np
import pytest
from PIL import Image

from graspgym.assets.images import image_files, read_color, read_depth, write_image
from graspgym.core import InputError


@pytest.mark.parametrize(
    ("mode", "suffix", "expected"),
    [
        ("RGB", ".png", (204, 0, 51)),
        ("RGB", ".JPG", (204, 0, 51)),
        ("RGBA", ".png", (204, 0, 51)),
        ("P", ".png", (204, 0, 51)),
        ("CMYK", ".tif", (204, 0, 51)),
        ("L", ".tif", (67, 67, 67)),
    ],
)
def test_colour_of_any_mode_is_rgb(tmp_path, mode, suffix, expected):
    Image.new("RGB", (6, 4), (204, 0, 51)).convert(mode).save(path := tmp_path / f"a{suffix}")
    assert read_color(path) == pytest.approx(np.full((4, 6, 3), expected), abs=2)


def test_twelve_bit_grey_fills_the_range(tmp_path):
    write_image(tmp_path / "a.tif", np.array([[0, 2048, 4095]], np.uint16))
    assert read_color(tmp_path / "a.tif")[0, :, 0].tolist() == [0, 128, 255]


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_depth_keeps_all_sixteen_bits(tmp_path, suffix):
    write_image(tmp_path / f"d{suffix}", np.array([[0, 1, 65535]], np.uint16))
    assert read_depth(tmp_path / f"d{suffix}", 1e-4)[0] == pytest.approx([0, 1e-4, 6.5535])


def test_a_picture_of_depth_is_not_depth(tmp_path):
    write_image(tmp_path / "d.png", np.zeros((4, 4, 3), np.uint8))
    with pytest.raises(InputError, match=r"d\.png must have one channel"):
        read_depth(tmp_path / "d.png", 0.001)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif"])
@pytest.mark.filterwarnings("ignore")
def test_a_missing_or_truncated_image_is_named(tmp_path, rng, suffix):
    path = tmp_path / f"frame{suffix}"
    with pytest.raises(InputError, match="is missing"):
        read_color(path)
    write_image(path, rng.integers(0, 255, (48, 64, 3), np.uint8))
    whole = path.read_bytes()
    for size in (0, 10, 100, len(whole) // 2):
        path.write_bytes(whole[:size])
        with pytest.raises(InputError, match=path.name):
            read_color(path)


def test_listing_leaves_out_other_files(tmp_path):
    for name in ("b.PNG", "sub/a.jpeg", "notes.txt", "._b.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert [path.name for path in image_files(tmp_path)] == ["b.PNG", "a.jpeg"]
