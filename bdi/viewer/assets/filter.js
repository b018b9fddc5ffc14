// What the reader has typed into the filter, and which goals and texts match it.

/** Case and spaces are ignored, so `at(a, b)` finds `at(a,b)`. */
const comparable = (text) => text.normalize().toLowerCase().replace(/\s+/g, "");

/** Splits at the spaces that are outside brackets. A goal may be typed with its `!`. */
function wordsOf(typed) {
  const words = [""];
  let depth = 0;
  for (const character of typed) {
    depth += "([{".includes(character) - ")]}".includes(character);
    if (depth <= 0 && /\s/.test(character)) words.push("");
    else words[words.length - 1] += character;
  }
  return words.map((word) => comparable(word).replace(/^\+?!+/, "")).filter(Boolean);
}

/** Each word must be in a row's text, or be the start of its state or of its agent's name. */
class Filter {
  constructor(run, typed) {
    Object.assign(this, { run, words: wordsOf(typed) });
    this.isEmpty = !this.words.length;
    const starting = (names) => this.words.map((word) => names.map((name) => comparable(name).startsWith(word)));
    [this.startsAgent, this.startsState] = [starting(run.agents), starting(run.states)];
    this.lanes = new Set(this.isEmpty ? [] : indexesWhere(run.laneCount, (lane) => this.#matchesLane(lane)));
  }

  admitsLane(lane) {
    return this.isEmpty || this.lanes.has(lane);
  }

  admitsAgent(agent) {
    return this.#admits([], [agent], []);
  }

  admitsBelief(row) {
    return this.isEmpty || this.#admits([this.run.beliefs.text[row]], [this.run.beliefs.agent[row]], []);
  }

  admitsStep(step) {
    if (this.isEmpty) return true;
    const { run } = this;
    const { text, lane, agent, detail } = run.steps;
    const kind = run.kindOf(step);
    const receiver = kind === "message" ? run.agentNamed.get(run.receiverOf(step)) : NONE;
    const isFailure = kind === "failure" || kind === "step_failed";
    const state = kind === "move" ? detail[step] : isFailure ? run.states.indexOf("failed") : NONE;
    return this.#admits([text[step], run.lanes.text[lane[step]]], [agent[step], receiver], [state]);
  }

  /** The lanes that match: first those with just the text that was typed, then those that contain it. */
  ranked() {
    const { run, words } = this;
    const rank = (lane) => {
      const names = run.namesOf(lane).map((text) => comparable(run.texts[text]));
      if (names.some((name) => words.includes(name) || name === words.join(""))) return 0;
      return names.some((name) => words.some((word) => name.includes(word))) ? 1 : 2;
    };
    const lanes = [...this.lanes];
    return grouped(lanes.map(rank), 3).flatMap((places) => places.map((place) => lanes[place]));
  }

  /** The lane's last move into a state that was typed, if there is one. */
  moveOf(lane) {
    const { run } = this;
    return run.movesOfLane[lane].findLast((move) => this.startsState.some((starts) => starts[run.steps.detail[move]]));
  }

  #matchesLane(lane) {
    const { run } = this;
    const states = run.movesOfLane[lane].map((move) => run.steps.detail[move]);
    return this.#admits(run.namesOf(lane), [run.lanes.agent[lane]], states);
  }

  /** Texts, agents and states are given by their numbers. */
  #admits(texts, agents, states) {
    return this.words.every(
      (_, word) =>
        agents.some((agent) => this.startsAgent[word][agent]) ||
        states.some((state) => this.startsState[word][state]) ||
        texts.some((text) => text !== undefined && this.run.comparableText(text).includes(this.words[word])),
    );
  }
}
