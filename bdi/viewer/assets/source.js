// A plan file, with a plan's line and its present step marked. Long lines are folded to the width of the box.

const CHARACTER = 7.3; // pixels, in the page's fixed-width type
const GUTTER = 64;

class Source {
  constructor(run) {
    Object.assign(this, { run, folded: null, rows: [], marks: {} });
    this.list = new VirtualList(byId("source"), LINE, (at) => this.#row(this.rows[at]));
  }

  /** `source` is a row of the run's `sources`. */
  open(source, line, stepLine = 0) {
    const { run, list } = this;
    const file = source === NONE ? "is not in the trace" : run.texts[run.sources.file[source]];
    const step = stepLine && stepLine !== line ? `, at line ${stepLine}` : "";
    setText(byId("source-name"), baseName(file) + (line ? `:${line}` : "") + step);
    byId("source-name").title = file;
    this.#fold(source, Math.max(20, Math.floor((list.box.offsetWidth - GUTTER) / CHARACTER)));
    const lastRowOf = (number) => lastAtMost(this.rows.length, (at) => this.rows[at].number, number);
    this.marks = { [stepLine]: "step", [line]: "plan" };
    list.measure();
    list.resize(this.rows.length);
    list.place(lastRowOf(line - 1) + 1, 0.25);
    if (stepLine) list.reveal(lastRowOf(stepLine));
    list.draw();
  }

  #fold(source, width) {
    const key = `${source} ${width}`;
    if (key === this.folded) return;
    this.folded = key;
    const text = source === NONE ? "" : this.run.texts[this.run.sources.text[source]];
    const piece = new RegExp(`.{1,${width}}$|.{${width >> 1},${width - 1}} |.{1,${width}}`, "gsu");
    this.rows = text
      .trimEnd()
      .replaceAll("\t", "    ")
      .split(/\r\n?|\n/)
      .flatMap((line, at) => (line.match(piece) ?? [""]).map((part, fold) => ({ number: at + 1, fold, part })));
  }

  #row({ number, fold, part }) {
    return element("div", this.marks[number], element("span", "number", fold ? "" : number), part);
  }
}
