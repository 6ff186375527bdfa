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

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        daemon = ThreadedDaemon(Path(scratch) / "data")
        operator = Rest(daemon.operator)
        operator.post("remember:batch", memories=fleet.memories())
        operator.post("recall", q="A first question, which loads the working set")

        page = launch(playwright, need("chromium")).new_page(
            viewport={"width": 1360, "height": 1016}, device_scale_factor=1.5, color_scheme="dark"
        )
        console = Console(page, daemon.url)
        console.sign_in(operator, "playground")
        console.recall(fleet.QUESTION, **{"Budget (tokens)": 150})
        expect(page.locator("pre")).to_be_visible()
        page.mouse.click(0, 0)
        picture = Image.open(io.BytesIO(page.screenshot(animations="disabled")))
        # A palette makes the file a third of the size.
        picture.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=1, dither=Image.Dither.NONE).save(
            PICTURE, optimize=True
        )
        daemon.stop()
