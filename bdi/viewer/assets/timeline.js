// The list of goals, the plot beside it, and what the pointer does there.

class Timeline {
  constructor(run, cursor) {
    Object.assign(this, { run, cursor, box: byId("lanes"), rows: new Rows(run, cursor) });
    const rowHeight = run.laneCount + run.agents.length > 6 ? (run.laneCount > 12 ? 24 : 30) : 42;
    this.list = new VirtualList(
      this.box,
      rowHeight,
      (row) => this.#label(row),
      () => cursor.changed("scroll"),
    );
    this.plot = new Plot(run, cursor, this.rows, this.list);
    this.#listen();
  }

  draw(changes) {
    const { cursor, rows, list, plot } = this;
    const top = list.top;
    if (changes.has("size")) {
      plot.measure();
      this.#legend();
    }
    list.measure();
    if (changes.has("filter") || changes.has("window") || (changes.has("lane") && rows.ofLane[cursor.lane] === NONE)) {
      rows.choose();
    }
    list.resize(rows.items.length);
    if (changes.has("filter")) {
      const matches = counted(rows.items.filter((item) => item >= 0).length, "goal");
      setText(byId("matches"), cursor.filter.isEmpty ? "" : matches);
    }
    const row = rows.ofLane[cursor.lane] ?? NONE;
    if (row !== NONE && (changes.has("lane") || (changes.has("window") && !changes.has("step")))) list.reveal(row);
    else if (changes.has("follow")) this.#follow();
    list.draw();
    if (row >= list.first && row <= list.last) this.box.setAttribute("aria-activedescendant", "chosen");
    else this.box.removeAttribute("aria-activedescendant");
    if (list.top !== top || ["size", "filter", "window", "lane", "scroll"].some((name) => changes.has(name)))
      plot.draw();
    const x = plot.xOf(cursor.position);
    byId("needle").style.transform = `translateX(${x < plot.labels ? -10 : x}px)`;
  }

  /** Selects the best match of the filter, or if a match is selected already, the one after or before it. */
  selectMatch(direction, isFirst) {
    const { cursor, run } = this;
    const lanes = cursor.filter.ranked().filter((lane) => cursor.admitsAgent(run.lanes.agent[lane]));
    if (!lanes.length) return false;
    const lane = lanes.at(isFirst ? 0 : (lanes.indexOf(cursor.lane) + direction) % lanes.length);
    const [first, last] = run.lives[lane];
    const move = cursor.filter.moveOf(lane);
    cursor.select(lane);
    if (move !== undefined) cursor.goToStep(move);
    else if (cursor.step < first || cursor.step > last || !cursor.sees(lane)) cursor.goToStep(last);
    return true;
  }

  zoomToLane() {
    const { cursor, run } = this;
    if (cursor.lane === NONE) return;
    const [first, last] = run.lives[cursor.lane];
    if (cursor.positionOf(first) === cursor.positionOf(last)) cursor.useAxis(false);
    const [left, right] = [cursor.positionOf(first), cursor.positionOf(last)];
    const margin = Math.max((right - left) / 8, cursor.byTime ? 0 : 2);
    cursor.look(left - margin, right + margin);
    if (cursor.position < left || cursor.position > right) cursor.goToStep(last);
  }

  /** Where goals come one after another, scroll to the newest, unless the selected one is in sight and alive. */
  #follow() {
    const { run, rows, list, cursor } = this;
    if (run.agents.length > 1 && run.laneCount <= MAX_LANES_SHOWN_WHOLE) return;
    const isInSight = (row) => row >= list.first && row < list.last;
    const [first, last] = run.lives[cursor.lane] ?? [];
    if (isInSight(rows.ofLane[cursor.lane]) && first <= cursor.step && cursor.step <= last && last < Infinity) return;
    // Lanes are numbered as they come, and those of goals that never did are last.
    let lane = lastAtMost(run.laneCount, (each) => run.movesOfLane[each][0] ?? Infinity, cursor.step);
    while (lane >= 0 && rows.ofLane[lane] === NONE) lane--;
    if (lane >= 0 && !isInSight(rows.ofLane[lane])) list.place(rows.ofLane[lane], 0.7);
  }

  #label(row) {
    const { run, cursor } = this;
    const item = this.rows.items[row];
    const name = item < 0 ? run.agents[~item] : run.labelOf(item);
    const state = item < 0 ? "" : run.stateAt(item, cursor.step);
    const label = element(
      "div",
      item < 0 ? "agent" : "goal",
      element("span", "name", name),
      element("span", "state", state),
    );
    Object.assign(label, { title: name, role: "option", ariaSelected: item >= 0 && item === cursor.lane });
    Object.assign(label, { ariaSetSize: this.rows.items.length, ariaPosInSet: row + 1, ariaDisabled: item < 0 });
    if (item >= 0 && item === cursor.lane) label.id = "chosen";
    return label;
  }

  #legend() {
    const { run } = this;
    const used = new Set();
    run.steps.kind.forEach((kind, step) => used.add(run.kinds[kind] === "move" ? run.stateOf(step) : run.kinds[kind]));
    for (const displaces of run.arrows.displaces) used.add(displaces ? "displaces" : "blocks");
    if (run.parents.step.length) used.add("posts");
    const names = [...run.states, "urgent", "blocks", "displaces", "posts", "action", "print", "message"];
    byId("legend").replaceChildren(
      ...names.filter((name) => used.has(name)).map((name) => this.plot.shapes.sample(name)),
    );
    this.plot.measure();
  }

  #listen() {
    const { cursor, plot, run } = this;
    const chart = byId("chart");
    const xOf = (event) => event.clientX - chart.getBoundingClientRect().left;
    const itemAt = (event) => this.rows.items[this.list.rowAt(event)] ?? NONE;
    /** A step of the row that is within a few pixels, as a short bar is hard to hit. */
    const stepNear = (event) => {
      const row = this.list.rowAt(event);
      const item = this.rows.items[row];
      const steps = row === NONE ? [] : item < 0 ? run.outputsOfAgent[~item] : run.movesOfLane[item];
      const at = lastIn(steps, cursor.stepAt(plot.positionAt(xOf(event))));
      const next = lastIn(steps, cursor.stepAt(cursor.positionOf(steps[at + 1] ?? Infinity)));
      const gap = (step) => Math.abs(plot.xOfStep(step) - xOf(event));
      return [steps[at], steps[next]].filter((step) => step >= 0 && gap(step) < 8).sort((a, b) => gap(a) - gap(b))[0];
    };
    let isDragging = false;
    chart.addEventListener("pointerdown", (event) => {
      if (event.button || xOf(event) > this.box.clientWidth) return;
      const item = itemAt(event);
      if (item >= 0) cursor.select(item);
      isDragging = xOf(event) > plot.labels;
      const step = isDragging ? stepNear(event) : undefined;
      if (step !== undefined) cursor.byTime ? cursor.goTo(run.times[step]) : cursor.goToStep(step);
      else if (isDragging) cursor.goNear(plot.positionAt(xOf(event)));
      else if (item >= 0 && run.moveAt(item, cursor.step) === NONE)
        cursor.goTo(cursor.positionOf(run.movesOfLane[item][0] ?? Infinity));
      else if (item >= 0 && !cursor.sees(item)) cursor.goToStep(run.lives[item][1]);
      if (item >= 0 && run.labelOf(item) !== run.wholeLabelOf(item)) showInFull(cursor, run.wholeLabelOf(item));
      if (isDragging) chart.setPointerCapture(event.pointerId);
    });
    chart.addEventListener("pointermove", (event) => {
      if (isDragging && event.buttons)
        return cursor.goNear(clamp(plot.positionAt(xOf(event)), cursor.left, cursor.right));
      const item = itemAt(event);
      const step = stepNear(event) ?? (item >= 0 ? run.moveAt(item, cursor.stepAt(plot.positionAt(xOf(event)))) : NONE);
      chart.title = step === NONE ? "" : `t=${figure(run.times[step])} ${logRow(run, step).textContent}`;
      return undefined;
    });
    chart.addEventListener("lostpointercapture", () => (isDragging = false));
    chart.addEventListener("dblclick", () => this.zoomToLane());
    const onWheel = (event) => {
      const sideways = event.shiftKey
        ? event.deltaX || event.deltaY
        : Math.abs(event.deltaX) > Math.abs(event.deltaY) && event.deltaX;
      const shift = plot.positionAt(sideways) - plot.positionAt(0);
      if (event.ctrlKey || event.metaKey)
        cursor.zoom(Math.exp(-clamp(event.deltaY, -40, 40) / 100), plot.positionAt(xOf(event)));
      else if (sideways) cursor.look(cursor.left + shift, cursor.right + shift);
      else return;
      event.preventDefault();
    };
    chart.addEventListener("wheel", onWheel, { passive: false });
  }
}
