// The run, as bdi/viewer/tables.py packs it, with the indexes that let any moment be looked up at once.

const NONE = -1;
const MAX_LABEL_LENGTH = 200;
const LIVE_STATES = ["new", "ready", "prevented", "suspended", "active", "waiting"];

async function unpacked(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < binary.length; at++) bytes[at] = binary.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

class Run {
  #comparableTexts = new Map();

  constructor(data) {
    Object.assign(this, data, data.tables);
    if (!this.times.length) this.#addStepForNothing();
    const { steps, lanes } = this;
    this.lastStep = this.times.length - 1;
    this.laneCount = lanes.text.length;
    this.stepsOfLane = grouped(steps.lane, this.laneCount);
    this.movesOfLane = this.stepsOfLane.map((own) => own.filter((step) => this.kindOf(step) === "move"));
    /** The steps from each lane's first move to its last, or to infinity if it is still alive then. */
    this.lives = this.movesOfLane.map((moves) => {
      const isAlive = !moves.length || LIVE_STATES.includes(this.stateOf(moves.at(-1)));
      return [moves[0] ?? 0, isAlive ? Infinity : moves.at(-1)];
    });
    this.answersOfLane = grouped(this.answers.lane, this.laneCount);
    this.aliasesOfLane = grouped(this.aliases.lane, this.laneCount);
    this.lanesOfAgent = grouped(lanes.agent, this.agents.length);
    const isOutput = (step) => ["action", "print", "message", "failure"].includes(this.kindOf(step));
    const owners = steps.agent.map((agent, step) => (isOutput(step) ? agent : NONE));
    this.outputsOfAgent = grouped(owners, this.agents.length);
    this.messages = indexesWhere(this.times.length, (step) => this.kindOf(step) === "message");
    this.agentNamed = new Map(this.agents.map((name, agent) => [name, agent]));
    this.pictureRows = grouped(
      this.pictures.row,
      this.pictures.row.reduce((most, row) => Math.max(most, row + 1), 0),
    );
    this.files = [...new Set(this.sources.file)]
      .slice(0, 50)
      .map((file) => this.texts[file])
      .filter(Boolean);
    this.sourcesOfAgent = grouped(this.sources.agent, this.agents.length);
  }

  #addStepForNothing() {
    this.times.push(this.end);
    const text = this.texts.push("Nothing happened that a trace records.") - 1;
    const step = { kind: this.kinds.indexOf("decision"), agent: NONE, text, lane: NONE, detail: NONE };
    for (const column in step) this.steps[column].push(step[column]);
  }

  kindOf(step) {
    return this.kinds[this.steps.kind[step]];
  }

  textOf(step) {
    const text = this.texts[this.steps.text[step]];
    const hasPlaces = this.steps.lane[step] !== NONE || this.kindOf(step).includes("fail");
    return hasPlaces
      ? this.files.reduce((short, file) => short.split(`${file}:`).join(`${baseName(file)}:`), text)
      : text;
  }

  stateOf(move) {
    return this.states[this.steps.detail[move]];
  }

  receiverOf(message) {
    return this.texts[this.steps.detail[message]];
  }

  labelOf(lane) {
    return shortened(this.wholeLabelOf(lane), MAX_LABEL_LENGTH);
  }

  wholeLabelOf(lane) {
    return this.texts[this.lanes.text[lane]];
  }

  /** The numbers of the texts that the lane's goal has had. */
  namesOf(lane) {
    return [this.lanes.text[lane], ...this.aliasesOfLane[lane].map((row) => this.aliases.text[row])];
  }

  comparableText(text) {
    if (!this.#comparableTexts.has(text)) this.#comparableTexts.set(text, comparable(this.texts[text]));
    return this.#comparableTexts.get(text);
  }

  moveAt(lane, step) {
    return this.movesOfLane[lane][lastIn(this.movesOfLane[lane], step)] ?? NONE;
  }

  /** Returns the lane's state at a step, or "" before its goal exists. */
  stateAt(lane, step) {
    const move = this.moveAt(lane, step);
    return move === NONE ? "" : this.stateOf(move);
  }

  /** Returns the row of `answers` that is the lane's latest at a step. */
  answerAt(lane, step) {
    const own = this.answersOfLane[lane];
    return own[lastAtMost(own.length, (at) => this.answers.step[own[at]], step)] ?? NONE;
  }

  pictureAt(step) {
    const { pictures } = this;
    const lines = this.pictureRows.map((own) => own[lastAtMost(own.length, (at) => pictures.step[own[at]], step)]);
    return lines.map((line) => this.texts[pictures.text[line]]).filter((line) => line !== undefined);
  }
}
