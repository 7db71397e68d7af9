"""Make the README's clip of a pick and picture of a report: python docs/make_pictures.py (needs Chromium)."""

import shutil
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

from graspgym.benchmarks import run_suite
from graspgym.benchmarks.pictures import encode_webp
from graspgym.benchmarks.player import Job, Player
from graspgym.benchmarks.settings import Settings
from graspgym.benchmarks.suites import Suite

DOCS = Path(__file__).parent
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND"]


def write_clip() -> None:
    player = Player(Suite.load(Settings("graspa")))
    player(Job(episode=5))
    # Drawn large and shrunk, since the renderer does not smooth edges.
    frames = [np.asarray(Image.fromarray(frame).reduce(2)) for frame in player.env.clip(width=960, count=40)]
    (DOCS / "pick.webp").write_bytes(encode_webp(frames, quality=70, milliseconds=90))


def write_report_picture() -> None:
    """Of the oracle with 35 mm and 15° of error, so that there are failures to show."""
    with TemporaryDirectory() as folder, sync_playwright() as driver:
        run = run_suite("graspa", agent="oracle", pose_error=(35, 15), trials=30, out=folder)
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        page = browser.new_page(offline=True, viewport={"width": 1180, "height": 1130})
        page.goto(run.report.as_uri())
        page.wait_for_timeout(1500)
        Image.open(BytesIO(page.screenshot())).save(DOCS / "report.webp", quality=80)


if __name__ == "__main__":
    write_clip()
    write_report_picture()
