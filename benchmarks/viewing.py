"""What `bdi view` costs: making the page, its size, opening it in headless Chromium, and a frame while scrubbing."""

from __future__ import annotations

import argparse
import shutil
import tempfile
from contextlib import closing
from pathlib import Path
from statistics import median
from typing import Any

from measuring import cpu_seconds
from tables import figure, print_table

import bdi

FRAMES = 120
RUNS = {
    "orders: a stream of goals that compete for two vans": """
        resource van capacity 2.
        goal deliver(N) when order(N, _) target done(N) priority 0.2 + (N mod 7) / 10 deadline 12 urgent_from 6.
        +!deliver(N) : order(N, Km) uses van takes Km <- .sleep(Km); -order(N, Km); +done(N).
        -!deliver(N) <- -order(N, _).
        !shop. +!shop <- for (.range(N, 1, SIZE)) { +order(N, 1 + N mod 4); .sleep(1) }.""",
    "queue: all goals wait for one resource": """
        resource desk.
        !open. +!open <- for (.range(N, 1, SIZE)) { !!serve(N) }.
        +!serve(N) uses desk <- .sleep(1).""",
    "plain: beliefs and messages, at one instant": """
        !count. +!count <- .my_name(Me); for (.range(N, 1, SIZE)) { -+at(N); .send(Me, tell, seen(N)) }.""",
}
SCRUB = """async (value) => {
    const slider = document.getElementById("slider");
    slider.value = value;
    slider.dispatchEvent(new Event("input"));
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
}"""


def write_trace(program: str, size: int, path: Path) -> int:
    """Gives the number of records."""
    agent = bdi.Agent.from_source(program.replace("SIZE", str(size)), clock="virtual")
    with path.open("w", encoding="utf-8") as file, closing(bdi.TraceWriter(file)) as writer:
        agent.subscribe(writer)
        agent.run()
    with path.open("rb") as written:
        return sum(1 for _ in written)


def in_browser(browser: Any, path: Path) -> list[str]:
    """The CPU time of the page's main thread: to open it, and for each frame at its own zoom and at the widest."""
    page = browser.new_page(viewport={"width": 1280, "height": 760})
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def used() -> float:
        metrics = session.send("Performance.getMetrics")["metrics"]
        return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

    def frames() -> str:
        times = []
        for frame in range(FRAMES):
            before = used()
            page.evaluate(SCRUB, frame * 10_000 // FRAMES)
            times.append((used() - before) * 1000)
        return f"{figure(median(times))} ({figure(sorted(times)[FRAMES * 95 // 100])})"

    page.goto(path.as_uri(), timeout=0)
    page.wait_for_selector("body:not([aria-busy])", timeout=0)
    cells = [figure(used()), frames()]
    page.keyboard.press("0")
    cells.append(frames())
    page.close()
    return cells


def measure(name: str, records: int, browser: Any) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        trace, page = Path(folder, "run.jsonl"), Path(folder, "run.html")
        written = write_trace(RUNS[name], records * 500 // write_trace(RUNS[name], 500, trace), trace)
        seconds = cpu_seconds(lambda: bdi.view(trace).save(page))
        sizes = [figure(path.stat().st_size / 1e6) for path in (trace, page)]
        return [name, f"{written:,}", figure(seconds), *sizes, *in_browser(browser, page)]


def main() -> None:
    from playwright.sync_api import sync_playwright

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=100_000)
    parser.add_argument("--only", default="", help="the first word of one run's name")
    arguments = parser.parse_args()
    head = ["run", "records", "making, s", "trace, MB", "page, MB", "opening, s", "frame, ms", "zoomed out, ms"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        print_table(
            head, (measure(name, arguments.records, browser) for name in RUNS if name.startswith(arguments.only))
        )


if __name__ == "__main__":
    main()
