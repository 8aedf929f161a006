"""The page in Chromium."""

import math
import os
from contextlib import contextmanager
from pathlib import Path

import pytest

import rlrobot
from benchmarks._browser import chromium, chromium_path
from tests.live.conftest import HOSTILE, PATIENCE_S, eventually

pytestmark = pytest.mark.skipif(
    not (chromium_path() or os.environ.get("CI")), reason="needs Chromium"
)
# Where the pole's colour lies in the drawing, as a share of its width.
POLE_AT = """() => {
  const { width, height } = $("scene"), { data } = scene.pen.getImageData(0, 0, width, height);
  let sum = 0, count = 0;
  for (let at = 0; at < data.length; at += 4)
    if (data[at] === 0xd9 && data[at + 1] === 0x48) (sum += (at / 4) % width), count++;
  return sum / count / width;
}"""


@contextmanager
def opened(address, width):
    """A page that must log no error, and ask nothing of any other server."""
    with chromium() as browser:
        page, trouble = browser.new_page(viewport={"width": width, "height": 800}), []
        page.set_default_timeout(1000 * PATIENCE_S)
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda said: said.type != "error" or trouble.append(said.text))
        page.on("request", lambda at: at.url.startswith(address[:22]) or trouble.append(at.url))
        page.goto(address)
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") == width
        page.click("#stop")
        page.wait_for_selector("#stop:disabled")
        assert not trouble


def test_a_policy_is_shown_with_its_table_and_curve(watch, policy_file):
    def look(address):
        with opened(address, 1280) as page:
            page.wait_for_selector("#cell")
            page.select_option("#across", label="velocity (m/s)")
            eventually(lambda: page.evaluate("table.table.axes[0]") == 1)
            assert page.evaluate(POLE_AT) == pytest.approx(0.5, abs=0.2)
            return page.locator(".strip .name").all_inner_texts(), page.inner_text("#episodes")

    run, (names, episodes) = watch(
        lambda: rlrobot.deploy(policy_file, "sim", seconds=math.inf, live=True), look
    )
    assert run.interrupted
    assert names[:6] == ["position", "angle", "duty", "load", "delay", "missed ticks"]
    curve = rlrobot.load_policy(policy_file).training.curve
    assert episodes == f"{sum(point.episodes for point in curve):,}"


def test_a_log_is_replayed_on_a_phone_and_its_name_stays_text(watch):
    def look(address):
        with opened(address, 360) as page:
            page.click("#pause")
            places = []
            for time_s in (50, 0):
                page.fill("#position", str(time_s))
                page.wait_for_selector(f"#position-text:text-is('{time_s}.00 s')")
                places.append(page.evaluate(POLE_AT))
            return places, page.inner_text("#title"), page.locator("img").count()

    rows = (f"{tick / 10},{(tick - 250) / 1000},0\n" for tick in range(1000))
    (log := Path(f"{HOSTILE}.csv")).write_text("time_s,position_m,angle_rad\n" + "".join(rows))
    shown, ((right, left), title, images) = watch(lambda: rlrobot.show(log, live=True), look)
    assert right - 0.5 == pytest.approx(0.5 - left, abs=0.01)
    assert right > 0.55
    assert (title, images, shown.path) == (log.name, 0, None)
