import shutil

import numpy as np
import pytest

from graspgym.benchmarks.pictures import encode_webp
from graspgym.benchmarks.report import write_report

HOSTILE = "<script>document.title='owned'</script>\"><img src=x>"
BROWSER_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


@pytest.fixture
def pictures(rng):
    noise = rng.integers(0, 255, (3, 120, 160, 3), np.uint8)
    return {"overlay": encode_webp(noise[:1], quality=80), "clip": encode_webp(noise, quality=80)}


@pytest.fixture
def page():
    playwright = pytest.importorskip("playwright.sync_api")
    browser = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if browser is None:
        pytest.skip("needs Chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=browser, args=BROWSER_FLAGS).new_page(offline=True)


def test_the_report_works_alone_in_a_browser(made_up_run, pictures, page, tmp_path):
    outcomes = [("can", None), ("can", "slipped"), (HOSTILE, "slipped"), (HOSTILE, "missed"), ("=1+1", None)]
    run = made_up_run("run", outcomes, pictures, detail=f"Traceback\n{HOSTILE}")
    write_report(run, lambda trial: f"graspgym run graspa --episode {trial['episode']}")
    alone = run.report.rename(tmp_path / "alone.html")
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(alone.as_uri())

    assert "40.0%" in page.inner_text("#success") and "owned" not in page.title()
    assert HOSTILE in page.inner_text("#objects") and "=1+1" in page.inner_text("#objects")
    low_error, high_error = (point.bounding_box() for point in page.locator("#pose-error circle").all())
    assert low_error["x"] < high_error["x"] and low_error["y"] < high_error["y"]
    assert page.locator("article:visible").count() == 3
    page.click("#causes >> text=slipped")
    assert page.locator("article:visible").count() == 2
    page.select_option("#object", HOSTILE)
    assert page.inner_text("#shown") == "1" and page.locator("article:visible code").text_content().endswith(
        "--episode 2"
    )
    for picture in page.locator("article:visible img").all():
        picture.scroll_into_view_if_needed()
        assert picture.evaluate("async image => { await image.decode(); return image.naturalWidth }") == 160
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    assert not errors and [url for url in requests if not url.startswith("data:")] == [alone.as_uri()]


def test_a_thousand_failures_stay_under_20_mb(made_up_run, pictures):
    assert 1000 * sum(map(len, pictures.values())) > 40e6
    run = made_up_run("run", [("can", "slipped")] * 1000, pictures, detail="x\n" * 400)
    write_report(run, lambda trial: "graspgym run graspa")
    text = run.report.read_text()
    assert len(text) < 20e6 and text.count("<img") == 2000
    assert 'src="failures/000999-clip.webp"' in text and run.picture(999, "clip").exists()
