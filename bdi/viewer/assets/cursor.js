// Where the reader is: the moment, the goal, the axis and the stretch of it in sight.
// A *position* is a time or a step's number, as the axis has it.

const MIN_INSTANTS_FOR_TIME = 3;
const MAX_LANES_SHOWN_WHOLE = 30;
const LIVES_IN_SIGHT = 6;

class Cursor {
  #parts = [];
  #changes = new Set();

  constructor(run) {
    this.run = run;
    this.step = run.lastStep;
    this.lane = NONE;
    this.agent = NONE;
    this.filter = new Filter(run, "");
    this.canUseTime = run.end > run.times[0];
    this.useAxis(new Set(run.times).size >= MIN_INSTANTS_FOR_TIME);
    this.goTo(this.end);
  }

  /** Each part's `draw` is called once a frame at most, with the names of what has changed. */
  show(...parts) {
    this.#parts = parts;
    this.changed("size", "filter", "window", "lane", "step");
    this.drawNow();
  }

  changed(...names) {
    if (!this.#changes.size) requestAnimationFrame(() => this.drawNow());
    for (const name of names) this.#changes.add(name);
  }

  drawNow() {
    const changes = this.#changes;
    this.#changes = new Set();
    if (changes.size) for (const part of this.#parts) part.draw(changes);
  }

  get time() {
    return this.byTime ? this.position : this.run.times[this.step];
  }

  positionOf(step) {
    if (step > this.run.lastStep) return this.end;
    return this.byTime ? this.run.times[step] : step;
  }

  /** The last step at or before a position, or -1. */
  stepAt(position) {
    return this.byTime ? lastIn(this.run.times, position) : clamp(Math.floor(position), -1, this.run.lastStep);
  }

  useAxis(byTime) {
    const { run } = this;
    this.byTime = byTime && this.canUseTime;
    [this.start, this.end] = this.byTime ? [run.times[0], run.end] : [0, run.lastStep + 1];
    this.position = this.positionOf(this.step);
    const width = this.#legibleWidth();
    this.look(this.position - width / 2, this.position + width / 2);
    this.changed("step");
  }

  /** Returns how much of the axis to show at first. With many goals, the whole run would make each too small. */
  #legibleWidth() {
    const { run } = this;
    const lives = run.lives.map(([first, last]) => this.positionOf(last) - this.positionOf(first)).filter(Boolean);
    const usual = Float64Array.from(lives).sort()[lives.length >> 1] ?? Infinity;
    return Math.min(this.end - this.start, run.laneCount > MAX_LANES_SHOWN_WHOLE ? LIVES_IN_SIGHT * usual : Infinity);
  }

  goTo(position) {
    this.position = clamp(position, this.start, this.end);
    this.step = Math.max(0, this.stepAt(this.position));
    this.#keepInSight();
  }

  /** Goes to a round figure near the position, since a pointer is not exact to six decimals. */
  goNear(position) {
    const unit = 10 ** Math.floor(Math.log10((this.right - this.left) / 200));
    const isAtAnEnd = position <= this.start || position >= this.end;
    this.goTo(isAtAnEnd ? position : Number((Math.round(position / unit) * unit).toPrecision(15)));
  }

  goToStep(step) {
    this.step = clamp(step, 0, this.run.lastStep);
    this.position = this.positionOf(this.step);
    this.#keepInSight();
  }

  /** To the end of the next or the previous instant. If the axis is of steps, to the next or the previous step. */
  advance(direction) {
    const { times } = this.run;
    if (!this.byTime) return this.goToStep(this.step + direction);
    if (direction > 0) return this.goTo(times[this.step + 1] ?? this.end);
    const earlier = lastAtMost(times.length, (step) => (times[step] < this.position ? 0 : 1), 0);
    return this.goToStep(earlier);
  }

  #keepInSight() {
    const width = this.right - this.left;
    if (this.position < this.left || this.position > this.right) {
      this.look(this.position - width / 2, this.position + width / 2);
    }
    this.changed("step");
  }

  look(left, right) {
    const whole = this.end - this.start;
    const width = clamp(right - left, Math.min(whole, this.byTime ? Math.max(1e-4, this.end * 1e-9) : 4), whole);
    this.left = clamp(left, this.start, this.end - width);
    this.right = width === whole ? this.end : this.left + width;
    this.changed("window");
  }

  zoom(factor, around = this.position) {
    this.look(around - (around - this.left) / factor, around + (this.right - around) / factor);
  }

  select(lane) {
    this.lane = lane;
    this.changed("lane");
  }

  narrow(agent, typed) {
    Object.assign(this, { agent, filter: new Filter(this.run, typed) });
    this.changed("filter");
  }

  admitsAgent(agent) {
    return this.agent === NONE || agent === this.agent;
  }

  /** Whether any of the lane's life is in the stretch in sight. */
  sees(lane) {
    const [first, last] = this.run.lives[lane];
    return this.positionOf(first) <= this.right && this.positionOf(last) >= this.left;
  }
}
