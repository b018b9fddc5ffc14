"""The page in headless Chromium. Each check waits for what it expects, so none depends on how fast the page is."""

import json
import os
import shutil
from pathlib import Path

import pytest

import bdi

pytestmark = pytest.mark.slow

PATIENCE = 120_000
ROOT = Path(__file__).parent.parent.parent
TWO_FRAMES = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
COLOUR_AT = """([x, y]) => {
    const canvas = document.getElementById("plot"), box = canvas.getBoundingClientRect();
    return [...canvas.getContext("2d").getImageData(x - box.left, y - box.top, 1, 1).data].slice(0, 3);
}"""


@pytest.fixture(scope="module")
def browser():
    """For this module alone: while Playwright is open, its event loop is in the way of any other."""
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not os.environ.get("BDI_REQUIRE_CHROMIUM"):
        pytest.importorskip("playwright")
        if path is None:
            pytest.skip("there is no chromium on the PATH")
    assert path is not None
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


class Reader:
    """Each action returns once the page has drawn its result."""

    def __init__(self, page):
        self.page = page
        page.wait_for_selector("#lanes .rows", state="attached")
        page.wait_for_selector("body:not([aria-busy])")
        self.settle()

    def settle(self):
        self.page.evaluate(TWO_FRAMES)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()

    def fill(self, selector, text):
        self.page.fill(selector, text)
        self.settle()

    def click(self, selector):
        self.page.click(selector)
        self.settle()

    def text(self, selector):
        return self.page.locator(selector).text_content()

    def texts(self, selector):
        return self.page.locator(selector).all_text_contents()

    def point(self, goal, share):
        """In the goal's lane, that far along the axis."""
        row, track = self.page.locator(f"#lanes [title='{goal}']").bounding_box(), self.page.locator("#activity")
        return track.bounding_box()["x"] + share * track.bounding_box()["width"], row["y"] + row["height"] / 2


@pytest.fixture
def opened(browser):
    page, problems, requests = browser.new_page(viewport={"width": 1280, "height": 760}), [], []
    page.set_default_timeout(PATIENCE)
    page.on("pageerror", lambda error: problems.append(error.stack))
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("request", lambda request: requests.append(request.url))

    def open_page(trace, *, is_framed=False):
        view, path = bdi.view(trace), Path("page.html").resolve()
        path.write_text(view._repr_html_() if is_framed else view.html, encoding="utf-8")
        page.goto(path.as_uri())
        return Reader(page.wait_for_selector("iframe").content_frame() if is_framed else page)

    yield open_page
    page.close()
    assert problems == []
    assert all(url.endswith("/page.html") for url in requests)


def test_a_click_on_a_lane_gives_why_and_the_plans_source(opened, trace_of, courier, cli):
    reader = opened(trace_of(courier=courier))
    x, y = reader.point("post", 3 / 33)
    reader.page.mouse.click(x, y)
    reader.settle()
    assert reader.texts("#why p") == cli("why", "run.jsonl", "post", "--at", 3).out.splitlines()
    assert reader.text("#source .plan") == "7+!post uses van <- .sleep(3); +posted."
    assert reader.texts("#lanes .state") == ["", "active", "prevented"]
    reader.click("#why button >> text=courier.bdi:6")
    assert "".join(reader.texts("#source .plan")) == "6" + courier.splitlines()[5]


def test_lanes_are_coloured_by_state(opened, trace_of, courier):
    reader = opened(trace_of(courier=courier))
    active, suspended = (reader.page.evaluate(COLOUR_AT, reader.point("tour", time / 33)) for time in (28, 6.5))
    assert active == [0x00, 0x72, 0xB2]
    assert suspended[0] > suspended[2] > suspended[1]


def test_a_shared_resource_is_one_conflict_for_all_agents(opened, trace_of, couriers):
    reader = opened(trace_of(**couriers))
    reader.fill("#slider", "1000")
    assert reader.texts("#conflicts :is(.node, .claim)") == ["bob: post", "van", "ann: tour"]


def test_the_slider_shows_the_beliefs_and_conflicts_of_its_moment(opened, trace_of, courier):
    reader, seen = opened(trace_of(courier=courier)), []
    for value in (1000, 2000, 5000, 10000):
        reader.fill("#slider", str(value))
        seen.append((reader.text("#now"), reader.texts("#beliefs .row"), reader.texts("#conflicts :is(.node, .claim)")))
    assert seen == [
        ("t=3.3", ["out"], ["post", "van", "tour"]),
        ("t=6.6", ["out"], ["tour", "van", "post"]),
        ("t=16.5", ["out", "posted"], []),
        ("t=33", ["posted"], []),
    ]


def test_the_keyboard_reaches_every_goal_and_moment(opened, trace_of, courier):
    reader = opened(trace_of(courier=courier))
    reader.press("Home", "ArrowUp", "ArrowRight", "ArrowRight")
    assert (reader.text("#now"), reader.text("[aria-selected=true] .name")) == ("t=5", "tour")
    assert reader.text("#why").startswith("tour is suspended since t=5")
    reader.press("ArrowLeft", "ArrowDown")
    assert reader.text("#why").startswith("post is prevented since t=1")
    reader.press("]")
    assert "post it turned urgent" in reader.text("#log .current")
    reader.press("a", "Shift+ArrowRight", "+", "Enter")
    assert reader.page.get_attribute("#by-step", "aria-pressed") == "true"
    assert "post ready" in reader.text("#log .current")
    reader.press("/", "t", "o", "u")
    assert reader.texts("#lanes .name") == ["courier", "tour"]


def test_several_agents_and_their_messages(opened, trace_of):
    reader = opened(trace_of(ROOT / "examples/contract_net/contract_net.mas2j"))
    assert reader.texts("#lanes .agent .name") == ["manager", "steady", "cheap", "away"]
    assert reader.text("#why").startswith("get_done(moat) expired")
    reader.page.select_option("#agent", label="steady")
    reader.settle()
    assert reader.texts("#lanes .name") == ["steady", "carry_out(roof)"]
    reader.click("#messages .row >> text=achieve carry_out(roof)")
    assert reader.text("#messages .current").split() == ["7", "manager", "→", "steady", "achieve", "carry_out(roof)"]


def test_a_plain_run_at_one_instant_is_laid_out_by_steps(opened, trace_of):
    reader = opened(trace_of(a='!g. +!g <- +a; .print("half"); -a; +b.'))
    assert reader.page.is_disabled("#by-time")
    reader.press("Home", "ArrowRight")
    assert (reader.text("#log .current"), reader.texts("#beliefs .row")) == ("print half", ["a"])
    reader.press("End")
    assert reader.texts("#beliefs .row") == ["b"]


def test_the_world_is_drawn_as_it_was(opened, trace_of):
    from bdi.worlds.tileworld import Tileworld

    plans = ROOT / "bdi/plans/tileworld/blind.bdi"
    reader = opened(trace_of(plans, "--world", "tileworld", "--set", "holes=3", "--seed", "2"))
    reader.fill("#slider", "6000")
    agent = bdi.Agent.from_file(plans, system=bdi.System(world=Tileworld(2, holes=3), seed=2))
    start = agent.system.world.picture()
    agent.run(float(reader.text("#now").removeprefix("t=")))
    assert reader.text("#world") == agent.system.world.picture() != start


def test_users_text_stays_text(opened, trace_of):
    text = "</script><img src=x onerror=alert(1)><!-- {{script}} $& &amp; \u2028"
    name, quoted = "<img src=x onerror=alert(2)>", f'"{text}"'
    program = f"""resource r(X). note({quoted}). !g({quoted}). !h.  // {text}
        +!g(X) uses r(X) <- .print(X); .my_name(Me); .send(Me, tell, mail(X)); .sleep(2); .fail.
        +!h : note(X) uses r(X) <- .sleep(1)."""
    trace = Path(trace_of(**{name: program}))
    world = {"t": 0, "agent": "", "kind": "world", "height": 1, "lines": {"0": text}, "measures": {"a": {text: 1}}}
    header, rest = trace.read_text(encoding="utf-8").split("\n", 1)
    Path(f"{name}.jsonl").write_text(f"{header}\n{json.dumps(world)}\n{rest}", encoding="utf-8")
    for is_framed in (False, True):
        reader = opened(f"{name}.jsonl", is_framed=is_framed)
        reader.fill("#slider", "3000")
        for part in (
            "lanes",
            "subject",
            "why",
            "source",
            "beliefs",
            "conflicts",
            "messages",
            "log",
            "world",
            "measures",
        ):
            assert text[:-2] in reader.text(f"#{part}"), part
        assert name in reader.text("#title")
        assert name in reader.text("#source-name")
        assert (reader.page.locator("img").count(), reader.page.locator("script").count()) == (0, 1)


def test_a_long_run_makes_only_the_rows_in_sight(opened, trace_of):
    reader = opened(trace_of(a="!m. +!m <- for (.range(N, 1, 800)) { !j(N) }. +!j(N) takes 1 <- +did(N); .sleep(1)."))
    reader.fill("#slider", "5000")
    assert "j(401)active" in reader.texts("#lanes .row")
    assert reader.text("#beliefs-count") == "401"
    reader.press("0")
    for part, last in (("lanes", "j(800)"), ("beliefs", "did(401)")):
        reader.page.locator(f"#{part}").evaluate("(box) => { box.scrollTop = box.scrollHeight; }")
        reader.settle()
        assert reader.texts(f"#{part} .row")[-1] == last
    assert reader.page.locator("body *").count() < 600


def test_a_trace_with_nothing_in_it_says_that_it_was_cut_off(opened):
    Path("empty.jsonl").write_text('{"kind": "header", "version": 1}\n')
    reader = opened("empty.jsonl")
    reader.press("ArrowRight", "ArrowDown", "ArrowLeft", "Enter", "+", "a", "]")
    assert "the trace is cut off" in reader.text("#notes")


JOBS = """!all. +!all <- for (.range(N, 1, 60)) { !!job(N, "a b"); .sleep(2) }.
+!job(N, _) <- .sleep(1); not .member(N, [7, 9]); +done(N, yes)."""
WALKER = "!walk(0). +!walk(N) : N < 3 <- .sleep(1); !walk(N + 1). +!walk(_)."


@pytest.mark.parametrize(
    ("typed", "goals"),
    [
        ('job(33,"a b")', ['job(33,"a b")']),
        (' !Job( 33, "a b" ) ', ['job(33,"a b")']),
        ("failed", ['job(7,"a b")', 'job(9,"a b")']),
        ("depot failed job(9", ['job(9,"a b")']),
        ("rover", ["walk(0)"]),
        ("walk(2)", ["walk(0)"]),
        ("nothing", []),
    ],
)
def test_the_filter_finds_goals_anywhere_in_the_run(opened, trace_of, typed, goals):
    reader = opened(trace_of(depot=JOBS, rover=WALKER))
    assert not set(goals[-1:]) - {'job(9,"a b")'} & set(reader.texts("#lanes .goal .name"))
    reader.fill("#filter", typed)
    assert reader.texts("#lanes .goal .name") == goals
    assert reader.text("#matches").startswith(f"{len(goals)} goal")


def test_enter_selects_each_match_in_turn(opened, trace_of):
    reader = opened(trace_of(depot=JOBS))
    reader.fill("#filter", "job(33, ")
    reader.press("Enter")
    assert reader.text("#why").startswith('job(33,"a b") is over since t=65: it ended well.')
    reader.fill("#filter", "failed")
    for number, time in [(7, 13), (9, 17), (7, 13)]:
        reader.press("Enter")
        assert reader.text("#why").startswith(f'job({number},"a b") failed at t={time}')
    reader.fill("#filter", "done(40, yes)")
    reader.press("Enter")
    assert (reader.texts("#beliefs .row"), reader.text("#log .current")) == (["done(40,yes)"], " 79 +done(40,yes)")


@pytest.mark.parametrize("panel", ["beliefs", "messages", "log"])
def test_a_long_text_can_be_read_in_full(opened, trace_of, panel):
    text = f'note("{"<b>word " * 300}end")'
    reader = opened(trace_of(ann=f"!g. +!g <- .send(bob, tell, {text}).", bob=""))
    reader.click(f"#{panel} .row >> nth=0")
    assert text in reader.page.inner_text("#full-text")
    assert reader.page.evaluate("(box) => box.scrollWidth <= box.clientWidth", reader.page.query_selector("#full-text"))
    reader.press("Escape")
    assert not reader.page.is_visible("#full-text")
    reader.press("Enter")
    assert text in reader.page.inner_text("#full-text")
