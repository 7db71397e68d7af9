"""The named pools of objects that suites draw from."""

from dataclasses import replace

from .builtin import builtin_objects
from .folders import data_folder
from .objects import ObjectModel

TRIO = ("011_banana", "shampoo", "lotion")

HOUSEHOLD = (
    "005_tomato_soup_can",
    "009_gelatin_box",
    "011_banana",
    "012_strawberry",
    "013_apple",
    "014_lemon",
    "016_pear",
    "018_plum",
    "038_padlock",
    "040_large_marker",
    "043_phillips_screwdriver",
    "050_medium_clamp",
    "056_tennis_ball",
    "057_racquetball",
    "061_foam_brick",
    "065-b_cups",
    "077_rubiks_cube",
    "lotion",
    "shampoo",
)
"""For `packed` and `pile`. The 2F-85 fits the middle of each, however it lies."""

GRASPNET_YCB = (
    "001_chips_can",
    "003_cracker_box",
    "004_sugar_box",
    "005_tomato_soup_can",
    "006_mustard_bottle",
    "010_potted_meat_can",
    "011_banana",
    "012_strawberry",
    "013_apple",
    "014_lemon",
    "015_peach",
    "016_pear",
    "017_orange",
    "018_plum",
    "024_bowl",
    "025_mug",
    "032_knife",
    "035_power_drill",
    "037_scissors",
    "038_padlock",
    "043_phillips_screwdriver",
    "044_flat_screwdriver",
    "057_racquetball",
    "065-b_cups",
    "065-d_cups",
    "072-a_toy_airplane",
    "072-c_toy_airplane",
    "072-d_toy_airplane",
)
"""The YCB objects in GraspNet-1Billion's list whose shapes install with graspgym."""


def trio_objects(painted: bool = False) -> dict[str, ObjectModel]:
    """The CCM paper's banana, shampoo and lotion: GraspNet's models where the data folder has them, else our own."""
    objects, folder = builtin_objects(TRIO, painted), data_folder() / "graspnet"
    if painted or not (folder / "models").is_dir():
        return objects
    from .graspnet.dataset import read_model

    ids = dict(zip(TRIO, (5, 66, 38), strict=True))
    return {name: replace(read_model(folder, ids[name]), name=name, mass=objects[name].mass) for name in TRIO}
