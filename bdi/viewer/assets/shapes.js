// How each state and each kind of output (an action, a print or a message) looks. No two differ only in colour.

const BAR = 18;
const GLYPHS = {
  achieved: new Path2D("M-3.5 0 L-1 2.7 L3.6 -2.7"),
  failed: new Path2D("M-2.8 -2.8 L2.8 2.8 M2.8 -2.8 L-2.8 2.8"),
  expired: new Path2D("M0 -4 V0.5 H3.5"),
  dropped: new Path2D("M-3.5 0 H3.5"),
  superseded: new Path2D("M-3.5 -3 L-0.8 0 L-3.5 3 M0.8 -3 L3.5 0 L0.8 3"),
};
const MARKS = {
  action: new Path2D("M-1 -6 h2 v12 h-2 Z"),
  print: new Path2D("M-3.5 0 a3.5 3.5 0 1 0 7 0 a3.5 3.5 0 1 0 -7 0"),
  message: new Path2D("M0 -4.5 L4.5 0 L0 4.5 L-4.5 0 Z"),
  urgent: new Path2D("M-5 14 H5 L0 6 Z"),
  ended: new Path2D("M-1 -9 h2 v18 h-2 Z"),
};

class Shapes {
  constructor() {
    const style = getComputedStyle(document.documentElement);
    const names = [...LIVE_STATES, ...Object.keys(GLYPHS), "ink", "faint", "rule", "band", "card", "chosen", "accent"];
    this.colours = Object.fromEntries(names.map((name) => [name, style.getPropertyValue(`--${name}`)]));
    this.font = `11px ${style.getPropertyValue("--sans")}`;
    this.fills = {
      ...this.colours,
      prevented: this.#pattern("prevented", "M-1 1 L1 -1 M0 8 L8 0 M7 9 L9 7"),
      suspended: this.#pattern("suspended", "M2 1 v2 M6 5 v2"),
    };
  }

  #pattern(state, strokes) {
    const tile = Object.assign(element("canvas"), { width: 8, height: 8 });
    const ctx = tile.getContext("2d");
    Object.assign(ctx, { fillStyle: this.colours.card, strokeStyle: this.colours[state], lineWidth: 2 });
    ctx.fillRect(0, 0, 8, 8);
    Object.assign(ctx, { fillStyle: this.colours[state], globalAlpha: 0.35 });
    ctx.fillRect(0, 0, 8, 8);
    ctx.globalAlpha = 1;
    ctx.stroke(new Path2D(strokes));
    return ctx.createPattern(tile, "repeat");
  }

  bar(ctx, state, left, right, y) {
    const height = { new: 3, ready: 9 }[state] ?? BAR;
    const width = right - left;
    ctx.fillStyle = width < 5 ? this.colours[state] : this.fills[state];
    ctx.beginPath();
    ctx.roundRect(left, y - height / 2, Math.max(2, width - 1), height, width < 8 ? 0 : 3);
    ctx.fill();
    if (state === "waiting" && width >= 5) {
      ctx.fillStyle = this.colours.card;
      ctx.fillRect(left + 2, y - height / 2 + 2, width - 5, height - 4);
    }
  }

  /** Writes the first of the texts that fits on the bar. */
  caption(ctx, state, texts, left, right, y) {
    const text = texts.find((each) => ctx.measureText(each).width < right - left - 26);
    if (!text) return;
    if (state !== "active") this.plate(ctx, text, left + 12, y);
    else {
      ctx.fillStyle = "#fff";
      ctx.fillText(text, left + 12, y + 0.5);
    }
  }

  plate(ctx, text, x, y) {
    ctx.fillStyle = this.colours.card;
    ctx.beginPath();
    ctx.roundRect(x - 3, y - 6.5, ctx.measureText(text).width + 6, 13, 3);
    ctx.fill();
    ctx.fillStyle = this.colours.ink;
    ctx.fillText(text, x, y + 0.5);
  }

  ending(ctx, state, x, y) {
    if (!(state in GLYPHS)) {
      this.mark(ctx, state, x, y);
      return;
    }
    ctx.save();
    ctx.translate(x, y);
    Object.assign(ctx, { fillStyle: this.colours[state], strokeStyle: this.colours.card, lineWidth: 1.8 });
    ctx.beginPath();
    if (state === "failed" || state === "expired") ctx.roundRect(-8, -8, 16, 16, 2);
    else ctx.arc(0, 0, 8, 0, 2 * Math.PI);
    ctx.fill();
    ctx.stroke();
    ctx.stroke(GLYPHS[state]);
    ctx.restore();
  }

  mark(ctx, kind, x, y) {
    if (kind === "failure") return this.ending(ctx, "failed", x, y);
    ctx.save();
    ctx.translate(x, y);
    ctx.fillStyle = this.colours[kind === "urgent" ? "failed" : "faint"];
    ctx.fill(MARKS[kind]);
    return ctx.restore();
  }

  /** Draws a vertical arrow. `kind` is "blocks", "displaces", "message" or "posts". */
  arrow(ctx, kind, x, from, to) {
    const direction = Math.sign(to - from);
    const colour = this.colours[{ message: "faint", posts: "new" }[kind] ?? "ink"];
    ctx.save();
    Object.assign(ctx, { strokeStyle: colour, fillStyle: colour, lineWidth: { displaces: 2, blocks: 1.4 }[kind] ?? 1 });
    ctx.setLineDash({ blocks: [3, 2.5], posts: [1, 2] }[kind] ?? []);
    ctx.stroke(new Path2D(`M${x} ${from} V${to - 5 * direction}`));
    if (kind !== "posts") ctx.fill(new Path2D(`M${x} ${to} l-4 ${-7 * direction} h8 Z`));
    if (kind === "blocks" || kind === "displaces") {
      Object.assign(ctx, { strokeStyle: this.colours.card, lineWidth: 1 });
      ctx.setLineDash([]);
      ctx.beginPath();
      ctx.arc(x, from, 3, 0, 2 * Math.PI);
      ctx.fill();
      ctx.stroke();
    }
    ctx.restore();
  }

  /** Returns the legend's entry for a state, a mark or an arrow. */
  sample(name) {
    const canvas = element("canvas");
    const isArrow = ["blocks", "displaces", "posts"].includes(name);
    const ctx = contextFor(canvas, isArrow ? 30 : 18, 18);
    if (LIVE_STATES.includes(name)) this.bar(ctx, name, 0, 19, 9);
    else if (name in GLYPHS) this.ending(ctx, name, 9, 9);
    else if (name in MARKS) this.mark(ctx, name, 9, name === "urgent" ? -1 : 9);
    else {
      ctx.rotate(-Math.PI / 2);
      this.arrow(ctx, name, -9, 4, 30);
    }
    return element("span", "", canvas, name);
  }
}
