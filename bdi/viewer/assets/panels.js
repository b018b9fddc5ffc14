// The beliefs, the messages, the log and the world, at this moment.

const faint = (text) => element("span", "faint", text);
const agentTag = (run, agent) => (run.agents.length > 1 && agent !== NONE ? faint(`${run.agents[agent]} `) : "");

const oneLine = (text) => shortened(text).replaceAll("\n", "↵");
const isCut = (row) => row.scrollWidth > row.clientWidth || /[↵…]/.test(row.textContent);

/** Shows a text with its lines wrapped, under the answer to "why?". An empty text puts the box away. */
function showInFull(cursor, text) {
  if (byId("in-full").hidden !== !text) cursor.changed("size");
  byId("in-full").hidden = !text;
  setText(byId("full-text"), text);
  byId("full-text").scrollTop = 0;
}

function logRow(run, step, { isWhole = false } = {}) {
  const kind = run.kindOf(step);
  const text = isWhole ? run.textOf(step) : oneLine(run.textOf(step));
  const lane = run.steps.lane[step];
  const agent = run.steps.agent[step];
  if (kind === "message") return element("div", "", faint(`${run.agents[agent]} → ${run.receiverOf(step)} `), text);
  const row = element("div", "", agentTag(run, agent));
  if (kind === "move") {
    const state = run.stateOf(step);
    const look = state === "failed" || state === "expired" ? "bad" : "";
    row.append(`${run.labelOf(lane)} `, element("b", look, state), faint(` ${text}`));
  } else if (lane !== NONE) row.append(`${run.labelOf(lane)} `, faint(text));
  else if (kind === "added" || kind === "removed") row.append(kind === "added" ? "+" : "−", text);
  else if (["action", "print", "posted"].includes(kind)) row.append(element("b", "", kind), ` ${text}`);
  else if (kind === "failure" || kind === "step_failed")
    row.append(element("b", "bad", kind === "failure" ? "unhandled" : "failed"), ` ${text}`);
  else row.append(faint(text));
  return row;
}

/** Steps in order, scrolled to the cursor. A click goes to that step. */
class StepList {
  constructor(run, cursor, name, all) {
    Object.assign(this, { run, cursor, name, all, steps: all, current: NONE });
    this.list = new VirtualList(byId(name), LINE, (at) => this.#row(at));
    byId(`${name}-panel`).hidden = !all.length;
    byId(name).addEventListener("pointerdown", (event) => {
      const step = event.target.closest(".row") && this.steps[this.list.rowAt(event)];
      if (step === null || step === undefined) return;
      cursor.goToStep(step);
      if (run.steps.lane[step] !== NONE) cursor.select(run.steps.lane[step]);
      cursor.changed(name);
      showInFull(cursor, isCut(event.target.closest(".row")) ? this.#wholeText(step) : "");
    });
    byId(name).addEventListener("keydown", ({ key }) => {
      if (key === "Enter" && this.current !== NONE) showInFull(cursor, this.#wholeText(this.steps[this.current]));
    });
  }

  /** Goes to the next or the previous step that is listed, from the other end if there is none. */
  advance(direction) {
    const at = lastIn(this.steps, this.cursor.step - (direction < 0)) + (direction > 0);
    if (this.steps.length) this.cursor.goToStep(this.steps.at(at % this.steps.length));
  }

  #wholeText(step) {
    return logRow(this.run, step, { isWhole: true }).textContent;
  }

  draw(changes) {
    const { cursor, list } = this;
    if (!this.all.length || !["size", "filter", "step"].some((name) => changes.has(name))) return;
    if (changes.has("size")) list.measure();
    if (changes.has("filter")) this.steps = this.all.filter((step) => this.#admits(step));
    this.current = lastIn(this.steps, cursor.step);
    list.resize(this.steps.length);
    if (!changes.has(this.name)) list.place(this.current, 0.7);
    list.draw();
    setText(
      byId(`${this.name}-count`),
      `${(this.current + 1).toLocaleString("en")} of ${this.steps.length.toLocaleString("en")}`,
    );
  }

  #admits(step) {
    const { run, cursor } = this;
    const isReceived = run.kindOf(step) === "message" && run.receiverOf(step) === run.agents[cursor.agent];
    if (!cursor.admitsAgent(run.steps.agent[step]) && !isReceived) return false;
    return cursor.filter.admitsStep(step);
  }

  #row(at) {
    const step = this.steps[at];
    const row = logRow(this.run, step);
    row.title = row.textContent;
    if (this.cursor.canUseTime)
      row.prepend(faint(`${figure(this.run.times[step]).padStart(String(Math.floor(this.run.end)).length)} `));
    row.className = at === this.current ? "current" : at > this.current ? "later" : "";
    return row;
  }
}

class Beliefs {
  constructor(run, cursor) {
    Object.assign(this, { run, cursor, rows: [] });
    const { agent, text } = run.beliefs;
    // So that at(9) comes before at(10), each whole number is led by its length.
    const keys = text.map((each) =>
      run.texts[each].replace(/(?<![.\d])\d+/g, (digits) => String.fromCharCode(48 + digits.length) + digits),
    );
    const byText = (a, b) => (keys[a] < keys[b] ? -1 : Number(keys[a] > keys[b]));
    this.sorted = Int32Array.from([...text.keys()].sort((a, b) => agent[a] - agent[b] || byText(a, b)));
    this.list = new VirtualList(byId("beliefs"), LINE, (at) => this.#row(this.rows[at]));
    byId("beliefs-panel").hidden = !text.length;
    const show = (rows) => showInFull(cursor, rows.map((row) => run.texts[text[row]]).join("\n"));
    byId("beliefs").addEventListener("pointerdown", (event) => {
      const row = event.target.closest(".row");
      if (row) show(isCut(row) ? [this.rows[this.list.rowAt(event)]] : []);
    });
    byId("beliefs").addEventListener("keydown", ({ key }) => {
      if (key === "Enter") show(this.rows.slice(this.list.first, this.list.last + 1));
    });
  }

  draw(changes) {
    const { run, cursor, list } = this;
    const { agent, start, end } = run.beliefs;
    if (!["size", "filter", "step"].some((name) => changes.has(name))) return;
    if (changes.has("size")) list.measure();
    if (changes.has("filter")) {
      this.admitted = this.sorted.filter((row) => cursor.admitsAgent(agent[row]) && cursor.filter.admitsBelief(row));
      [this.starts, this.ends] = [start, end].map((column) => this.admitted.map((row) => column[row]));
    }
    const { admitted, starts, ends } = this;
    const { step } = cursor;
    this.rows = [];
    for (let at = 0; at < admitted.length; at++)
      if (starts[at] <= step && step < ends[at]) this.rows.push(admitted[at]);
    list.resize(this.rows.length);
    list.draw();
    setText(byId("beliefs-count"), this.rows.length.toLocaleString("en"));
  }

  #row(row) {
    const { run, cursor } = this;
    const { agent, text, annotations, start } = run.beliefs;
    const isFresh = cursor.byTime ? run.times[start[row]] === cursor.position : start[row] === cursor.step;
    const belief = shortened(run.texts[text[row]]);
    const cut = run.texts[text[row]].length - run.texts[annotations[row]].length;
    const made = element(
      "div",
      isFresh ? "fresh" : "",
      agentTag(run, agent[row]),
      belief.slice(0, cut),
      faint(belief.slice(cut)),
    );
    made.title = `${belief}, since t=${figure(run.times[start[row]])}`;
    return made;
  }
}

class World {
  constructor(run, cursor) {
    Object.assign(this, { run, cursor });
    this.isThere = run.pictures.step.length + run.measures.step.length > 0;
    this.columns = run.pictures.text.reduce((most, text) => Math.max(most, run.texts[text]?.length ?? 0), 1);
    byId("world-panel").hidden = !this.isThere;
  }

  draw(changes) {
    const { run, cursor } = this;
    if (!this.isThere) return;
    setText(byId("measures"), run.texts[run.measures.text[lastIn(run.measures.step, cursor.step)]] ?? "");
    byId("measures").title = byId("measures").textContent;
    if (changes.has("size")) {
      const { clientWidth, clientHeight } = byId("world-frame");
      const fitting = Math.min(
        (clientWidth - 16) / (this.columns * 0.61),
        (clientHeight - 4) / (run.pictureRows.length * 1.2),
      );
      byId("world").style.fontSize = `${clamp(fitting, 6, 16)}px`;
    }
    if (changes.has("step")) byId("world").replaceChildren(...this.#shaded(run.pictureAt(cursor.step).join("\n")));
  }

  /** Splits a picture into spans, with runs of dots and hashes fainter, since they are usually its background. */
  #shaded(picture) {
    const pieces = picture.split(/(#+|(?:\.(?!\d)\s*)+)/);
    const shaded = (piece, at) => (at % 2 ? element("span", piece[0] === "#" ? "hashes" : "dots", piece) : piece);
    return pieces.length > 2000 ? [picture] : pieces.map(shaded);
  }
}
