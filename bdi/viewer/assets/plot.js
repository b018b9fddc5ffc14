// Draws the rows in sight. The work is bounded by the pixels, however many steps lie behind each.

const AXIS = 24;
const MAX_ARROWS = 150;
const MAX_ARROWS_IN_FULL = 20;
const MAX_ARROWS_NAMED = 4;

class Plot {
  constructor(run, cursor, rows, list) {
    Object.assign(this, { run, cursor, rows, list, canvas: byId("plot") });
  }

  measure() {
    this.shapes = new Shapes();
    [this.width, this.height] = [this.canvas.clientWidth, this.canvas.clientHeight];
    this.labels = parseFloat(getComputedStyle(this.canvas).getPropertyValue("--labels"));
    [this.left, this.right] = [this.labels + 14, Math.max(this.labels + 15, this.width - 32)];
  }

  xOf(position) {
    const { left, right } = this.cursor;
    return this.left + ((position - left) / (right - left)) * (this.right - this.left);
  }

  positionAt(x) {
    const { left, right } = this.cursor;
    return left + ((x - this.left) / (this.right - this.left)) * (right - left);
  }

  xOfStep(step) {
    return clamp(this.xOf(this.cursor.positionOf(step)), -100, this.width + 100);
  }

  yOf(row) {
    return AXIS + (row + 0.5) * this.list.rowHeight - this.list.top;
  }

  draw() {
    const ctx = (this.ctx = contextFor(this.canvas, this.width, this.height));
    Object.assign(ctx, { font: this.shapes.font, textBaseline: "middle" });
    this.#within(0, AXIS, () => this.#eachRow((item, y) => this.#band(item, y)));
    ctx.fillStyle = this.shapes.colours.faint;
    ctx.fillText(this.cursor.byTime ? "time" : "step", this.labels - 40, 12);
    this.#within(this.labels - 8, 0, () => this.#axis());
    this.#within(this.labels + 4, AXIS, () => {
      this.#eachRow((item, y) => (item < 0 ? this.#outputs(~item, y) : this.#lane(item, y)));
      this.#arrows();
    });
  }

  #within(left, top, paint) {
    this.ctx.save();
    this.ctx.clip(new Path2D(`M${left} ${top} H${this.width} V${this.height} H${left} Z`));
    paint();
    this.ctx.restore();
  }

  #eachRow(paint) {
    for (let row = this.list.first; row <= this.list.last; row++) paint(this.rows.items[row], this.yOf(row));
  }

  #band(item, y) {
    if (item >= 0 && item !== this.cursor.lane) return;
    this.ctx.fillStyle = this.shapes.colours[item < 0 ? "band" : "chosen"];
    this.ctx.fillRect(0, y - this.list.rowHeight / 2, this.width, this.list.rowHeight);
  }

  #axis() {
    const { ctx, cursor } = this;
    const rough = ((cursor.right - cursor.left) * 64) / (this.right - this.left);
    const unit = 10 ** Math.floor(Math.log10(rough));
    const gap = Math.max(cursor.byTime ? 0 : 1, unit * [1, 2, 5, 10].find((times) => times * unit >= rough));
    const first = Math.ceil(cursor.left / gap);
    ctx.textAlign = "center";
    for (let tick = 0; tick < 100 && (first + tick) * gap <= cursor.right; tick++) {
      const position = (first + tick) * gap;
      const x = Math.round(this.xOf(position));
      ctx.fillStyle = this.shapes.colours.rule;
      ctx.fillRect(x, AXIS - 4, 1, this.height);
      ctx.fillStyle = this.shapes.colours.faint;
      ctx.fillText(Number(position.toPrecision(12)), x, 12);
    }
  }

  /** Calls `paint` for the steps in sight, but for at most the first and the last in each `room` pixels. */
  #thinned(steps, room, paint) {
    const lastUpTo = (x) => lastIn(steps, this.cursor.stepAt(this.positionAt(x)));
    for (let at = Math.max(0, lastUpTo(this.labels)); at < steps.length;) {
      const x = this.xOfStep(steps[at]);
      if (x > this.width) return;
      paint(at, x);
      at = Math.max(at + 1, x < this.labels ? 0 : lastUpTo(x + room));
    }
  }

  #lane(lane, y) {
    const { run, ctx, shapes } = this;
    const moves = run.movesOfLane[lane];
    const endings = [];
    this.#thinned(moves, 2, (at, x) => {
      const state = run.stateOf(moves[at]);
      if (!LIVE_STATES.includes(state)) return endings.push([state, x]);
      const end = this.xOfStep(moves[at + 1] ?? Infinity);
      shapes.bar(ctx, state, x, end, y);
      const [left, right] = [Math.max(x, this.labels), Math.min(end, this.width)];
      const phrase = shortened(run.textOf(moves[at]), 120);
      const texts = { active: [phrase], waiting: [phrase], prevented: [`${state} ${phrase}`] }[state] ?? [
        `${state}: ${phrase}`,
      ];
      return (
        right - left > 40 && shapes.caption(ctx, state, state === "new" ? [state] : [...texts, state], left, right, y)
      );
    });
    const own = run.stepsOfLane[lane];
    this.#thinned(own, 8, (at, x) => run.kindOf(own[at]) === "urgent" && shapes.mark(ctx, "urgent", x, y));
    endings.forEach(([state, x], at) => {
      const [nextState, nextX] = endings[at + 1] ?? [];
      if (nextState !== state || Math.floor(nextX / 18) !== Math.floor(x / 18)) shapes.ending(ctx, state, x, y);
    });
    if (!moves.length) shapes.plate(ctx, "never created", this.left + 12, y);
  }

  #outputs(agent, y) {
    const { run, ctx, shapes } = this;
    const outputs = run.outputsOfAgent[agent];
    this.#thinned(outputs, 4, (at, x) => {
      const nextArrow = run.messages[lastIn(run.messages, this.cursor.stepAt(this.positionAt(x + 1))) + 1];
      const room =
        Math.min(this.xOfStep(Math.min(outputs[at + 1] ?? Infinity, nextArrow ?? Infinity)), this.width - 16) - x - 16;
      const text = room > 20 && shortened(run.textOf(outputs[at]), 120);
      shapes.mark(ctx, run.kindOf(outputs[at]), x, y);
      ctx.fillStyle = shapes.colours.faint;
      if (text && ctx.measureText(text).width < room) ctx.fillText(text, x + 10, y + 0.5);
    });
  }

  /** Draws the arrows. Among many, the selected goal's stand out, and among too many only those are drawn. */
  #arrows() {
    const { run, rows, cursor } = this;
    const { arrows, parents, messages } = run;
    const ofLanes = (table, kindOf) => {
      const arrow = (at) => [
        rows.ofLane[table.source[at]],
        rows.ofLane[table.target[at]],
        kindOf(at),
        table.text?.[at],
      ];
      const all = this.#inSight(table.step, arrow);
      const chosen = rows.ofLane[cursor.lane];
      return all ?? this.#inSight(table.step, arrow, (from, to) => from === chosen || to === chosen) ?? [];
    };
    const mail = this.#inSight(messages, (at) => {
      const receiver = run.agentNamed.get(run.receiverOf(messages[at]));
      return [rows.ofAgent[run.steps.agent[messages[at]]], rows.ofAgent[receiver] ?? NONE, "message"];
    });
    const conflicts = ofLanes(arrows, (at) => (arrows.displaces[at] ? "displaces" : "blocks"));
    const all = [...ofLanes(parents, () => "posts"), ...(mail ?? []), ...conflicts];
    const isCrowded = all.length > MAX_ARROWS_IN_FULL;
    for (const [x, from, to, kind, text] of all) {
      const direction = Math.sign(to - from);
      const isChosen = [from, to].includes(rows.ofLane[cursor.lane]);
      const [start, end] = [from, to].map((row) => clamp(this.yOf(row), -50, this.height + 50));
      const edge = direction * (kind === "message" ? 3 : BAR / 2 - 1);
      this.ctx.globalAlpha = isCrowded && !isChosen ? 0.22 : 1;
      this.shapes.arrow(this.ctx, kind, Math.round(x) + 0.5, start + edge, end - edge);
      if (text !== undefined && conflicts.length <= MAX_ARROWS_NAMED && this.list.rowHeight >= 30) {
        this.shapes.plate(this.ctx, shortened(run.texts[text], 24), x + 9, end - (direction * this.list.rowHeight) / 2);
      }
    }
  }

  /** The arrows with an end in sight, as [x, from, to, kind, text], or null if there are too many. */
  #inSight(steps, arrowAt, isWanted = () => true) {
    const { cursor, list } = this;
    const isSeen = (row) => row >= list.first && row <= list.last;
    const found = new Map();
    const last = lastIn(steps, cursor.stepAt(cursor.right));
    for (let at = last; at >= 0 && cursor.positionOf(steps[at]) >= cursor.left; at--) {
      const arrow = arrowAt(at);
      const [from, to] = arrow;
      if (from === NONE || to === NONE || from === to || !(isSeen(from) || isSeen(to)) || !isWanted(from, to)) continue;
      const x = this.xOfStep(steps[at]);
      if (found.set(`${Math.round(x)} ${from} ${to}`, [x, ...arrow]).size > MAX_ARROWS) return null;
    }
    return [...found.values()];
  }
}
