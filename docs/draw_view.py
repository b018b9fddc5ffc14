"""Makes figures/view.png: the page for the README's courier, at the moment when `post` waits for the van."""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

DOCS = Path(__file__).parent
WIDTH = 1240
NEXT_FRAME = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


def make_page(folder: Path) -> Path:
    readme = (DOCS.parent / "README.md").read_text(encoding="utf-8")
    (program,) = re.findall(r'```bdi title="courier.bdi"\n(.*?)```', readme, re.DOTALL)
    (folder / "courier.bdi").write_text(program, encoding="utf-8")
    for command in ("run courier.bdi --clock virtual --trace courier.jsonl", "view courier.jsonl"):
        subprocess.run([sys.executable, "-m", "bdi", *command.split()], cwd=folder, check=True)
    return folder / "courier.html"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": WIDTH, "height": 466}, device_scale_factor=2)
        page.goto(make_page(Path(folder)).as_uri())
        page.click("#lanes [title='post']")
        page.fill("#slider", "1300")
        page.locator("#slider").blur()
        page.mouse.move(0, 0)
        page.evaluate(NEXT_FRAME)
        timeline = page.locator("#timeline").bounding_box()
        top = {"x": 0, "y": 0, "width": WIDTH, "height": timeline["y"] + timeline["height"] + 7}
        page.screenshot(path=DOCS / "figures" / "view.png", clip=top)


if __name__ == "__main__":
    main()
