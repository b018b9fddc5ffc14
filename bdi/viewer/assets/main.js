// Opens the data, makes the parts, and gives the buttons and keys their meanings.

function describe(run) {
  document.title = `${run.title} · bdi view`;
  setText(byId("title"), run.title);
  const span =
    run.end > run.times[0] ? `t=${figure(run.times[0])} to ${figure(run.end)}` : `all at t=${figure(run.end)}`;
  const counts = [
    counted(run.agents.length, "agent"),
    counted(run.laneCount, "goal"),
    counted(run.times.length, "step"),
  ];
  setText(byId("summary"), [...counts, span].join(" · "));
  byId("notes").append(...run.notes.map((note) => element("p", "", note)));
  run.agents.forEach((name, agent) => byId("agent").append(new Option(name, agent)));
  byId("agent").hidden = run.agents.length < 2;
}

/** The first goal that went wrong, or else that is left waiting, or else the last of all. */
function laneOfInterest(run) {
  const lanes = [...run.lanes.text.keys()];
  const endingAs = (...states) => lanes.find((lane) => states.includes(run.stateAt(lane, run.lastStep)));
  return (
    endingAs("failed", "expired") ??
    endingAs("new", "prevented", "suspended") ??
    endingAs("active") ??
    lanes.at(-1) ??
    NONE
  );
}

function listen(run, cursor, timeline, slider, log) {
  const moving = (move) => (event) => {
    move(event);
    cursor.changed("follow");
  };
  const advance = (direction) =>
    moving((event) => (event.shiftKey ? cursor.goToStep(cursor.step + direction) : cursor.advance(direction)));
  const toChange = (direction) => () => {
    const own = run.stepsOfLane[cursor.lane] ?? [];
    const step = direction > 0 ? own[lastIn(own, cursor.step) + 1] : own[lastIn(own, cursor.step - 1)];
    if (step !== undefined) cursor.goToStep(step);
  };
  const buttons = {
    back: advance(-1),
    forward: advance(1),
    play: () => slider.togglePlay(),
    "by-time": () => cursor.useAxis(true),
    "by-step": () => cursor.useAxis(false),
    "zoom-in": () => cursor.zoom(2),
    "zoom-out": () => cursor.zoom(1 / 2),
    "zoom-fit": () => cursor.look(cursor.start, cursor.end),
    "show-keys": () => byId("keys").showModal(),
    "hide-full-text": () => showInFull(cursor, ""),
    "hide-keys": () => byId("keys").close(),
  };
  const keys = {
    ArrowLeft: buttons.back,
    ArrowRight: buttons.forward,
    ArrowUp: () => cursor.select(timeline.rows.neighbour(-1)),
    ArrowDown: () => cursor.select(timeline.rows.neighbour(1)),
    Home: moving(() => cursor.goTo(cursor.start)),
    End: moving(() => cursor.goTo(cursor.end)),
    Enter: () => timeline.zoomToLane(),
    Escape: buttons["hide-full-text"],
    "[": toChange(-1),
    "]": toChange(1),
    " ": buttons.play,
    "+": buttons["zoom-in"],
    "=": buttons["zoom-in"],
    "-": buttons["zoom-out"],
    0: buttons["zoom-fit"],
    a: () => cursor.useAxis(!cursor.byTime),
    "/": () => byId("filter").focus(),
    "?": buttons["show-keys"],
  };
  for (const [id, action] of Object.entries(buttons)) byId(id).addEventListener("click", action);
  byId("by-time").disabled = !cursor.canUseTime;
  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    const isShortcut = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
    const isTheTargets =
      target.closest("#filter, select, dialog") ||
      (target.matches("button") && (key === " " || key === "Enter")) ||
      (target.matches("#log, #messages, #beliefs") && key === "Enter") ||
      (target.matches(".list, #why, #conflicts, #full-text") && (key === "ArrowUp" || key === "ArrowDown"));
    const action = keys[key === "A" ? "a" : key];
    if (isShortcut || isTheTargets || !action) return;
    event.preventDefault();
    action(event);
  });
  for (const id of ["agent", "filter"]) {
    byId(id).addEventListener("input", () => cursor.narrow(Number(byId("agent").value), byId("filter").value));
  }
  let entered = null; // the filter for which Enter was last pressed
  byId("filter").addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing || cursor.filter.isEmpty) return;
    const direction = event.shiftKey ? -1 : 1;
    cursor.drawNow();
    if (!timeline.selectMatch(direction, entered !== cursor.filter)) log.advance(direction);
    entered = cursor.filter;
  });
  new ResizeObserver(() => cursor.changed("size")).observe(byId("chart"));
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => cursor.changed("size"));
}

async function main() {
  const run = new Run(await unpacked(byId("data").textContent));
  byId("data").remove();
  describe(run);
  const cursor = new Cursor(run);
  cursor.select(laneOfInterest(run));
  const last = run.lives[cursor.lane]?.[1] ?? Infinity;
  if (cursor.positionOf(last) < cursor.left) cursor.goTo(cursor.positionOf(last));
  const timeline = new Timeline(run, cursor);
  const slider = new Slider(run, cursor, timeline.plot);
  const logged = indexesWhere(run.times.length, (step) => run.kindOf(step) !== "world");
  const lists = [new StepList(run, cursor, "messages", run.messages), new StepList(run, cursor, "log", logged)];
  const panels = [new Beliefs(run, cursor), new Conflicts(run, cursor), new World(run, cursor), ...lists];
  cursor.show(timeline, slider, new Why(run, cursor), ...panels);
  listen(run, cursor, timeline, slider, lists[1]);
  document.body.removeAttribute("aria-busy");
}

main().catch((error) => {
  setText(byId("summary"), `This page could not be shown: ${error}`);
  throw error;
});
