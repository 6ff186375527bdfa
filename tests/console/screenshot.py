"""`python -m tests.console.screenshot` redraws docs/images/console.png from a real daemon's answer."""

import io
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import expect, sync_playwright

from tests.console import fleet
from tests.console.driving import Console, Rest, launch
from tests.daemons import ThreadedDaemon
from tests.tools import need

PICTURE = Path(__file__).parents[2] / "docs/images/console.png"
UPDATE = "PgBouncer's default_pool_size went from 60 back to 40: at 60, Postgres itself ran out of connections."

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        daemon = ThreadedDaemon(Path(scratch) / "data")
        operator = Rest(daemon.operator)
        operator.post("remember:batch", memories=fleet.memories())
        operator.remember(UPDATE, kind="decision", agent="web-02", sourceRef="checkout", importance=7)
        operator.post("recall", q="A first question, which opens the index")

        page = launch(playwright, need("chromium")).new_page(
            viewport={"width": 1360, "height": 1080}, device_scale_factor=1.5, color_scheme="dark"
        )
        console = Console(page, daemon.url)
        console.sign_in(operator, "playground")
        console.recall(fleet.QUESTION, **{"Budget (tokens)": 220})
        expect(page.locator("pre")).to_be_visible()
        page.mouse.click(0, 0)
        picture = Image.open(io.BytesIO(page.screenshot(animations="disabled")))
        # A palette makes the file a third of the size.
        picture.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=1, dither=Image.Dither.NONE).save(
            PICTURE, optimize=True
        )
        daemon.stop()
