// The slider over the whole run, with how much happens where, and the buttons that move it.

const PLAY_PACE = 250; // milliseconds for each instant, in a run that is short
const MAX_PLAY_TIME = 60_000;

class Slider {
  constructor(run, cursor, plot) {
    Object.assign(this, { run, cursor, plot, input: byId("slider"), player: null });
    this.input.addEventListener("input", () => {
      cursor.goNear(cursor.start + (this.input.value / this.input.max) * (cursor.end - cursor.start));
      cursor.changed("follow");
    });
  }

  draw(changes) {
    const { cursor, input } = this;
    const time = `t=${figure(cursor.time)}`;
    input.value = ((cursor.position - cursor.start) / (cursor.end - cursor.start)) * input.max;
    input.ariaValueText = `${time}, step ${cursor.step}`;
    setText(byId("now"), time);
    byId("by-time").ariaPressed = cursor.byTime;
    byId("by-step").ariaPressed = !cursor.byTime;
    if (changes.has("size") || changes.has("window")) this.#activity();
  }

  togglePlay() {
    const { cursor, run } = this;
    const wasPlaying = this.player !== null;
    clearInterval(this.player);
    this.player = null;
    setText(byId("play"), wasPlaying ? "Play" : "Pause");
    if (wasPlaying) return;
    if (cursor.step === run.lastStep) cursor.goTo(cursor.start);
    const moments = cursor.byTime ? new Set(run.times).size : run.times.length;
    const pace = clamp(MAX_PLAY_TIME / moments, 40, PLAY_PACE);
    this.player = setInterval(() => {
      for (let left = Math.ceil((moments * pace) / MAX_PLAY_TIME - 0.01); left > 0; left--) cursor.advance(1);
      cursor.changed("follow");
      if (cursor.step === run.lastStep) this.togglePlay();
    }, pace);
  }

  #activity() {
    const { cursor } = this;
    const { colours } = this.plot.shapes;
    const canvas = byId("activity");
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    const ctx = contextFor(canvas, width, height);
    const whole = cursor.end - cursor.start;
    const xOf = (position) => ((position - cursor.start) / whole) * width;
    const bins = Math.max(1, Math.floor(width / 4));
    const upTo = (bin) => (bin ? cursor.stepAt(cursor.start + (bin / bins) * whole) : -1);
    const counts = Array.from({ length: cursor.byTime ? bins : 0 }, (_, bin) => upTo(bin + 1) - upTo(bin));
    const most = Math.max(1, ...counts);
    ctx.fillStyle = colours.band;
    ctx.fillRect(0, 3, width, height - 6);
    ctx.fillStyle = colours.chosen;
    ctx.fillRect(xOf(cursor.left), 3, Math.max(2, xOf(cursor.right) - xOf(cursor.left)), height - 6);
    Object.assign(ctx, { fillStyle: colours.accent, globalAlpha: 0.45 });
    counts.forEach((count, bin) =>
      ctx.fillRect((bin * width) / bins, height - 3, 3, -Math.sqrt(count / most) * (height - 8)),
    );
    ctx.globalAlpha = 1;
  }
}
