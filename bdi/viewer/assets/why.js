// The selected goal: what bdi/explain said of it at this moment, and its plan in the source.

class Why {
  constructor(run, cursor) {
    Object.assign(this, { run, cursor, shown: null, source: new Source(run) });
  }

  draw(changes) {
    const { run, cursor } = this;
    const { lane, step } = cursor;
    if (changes.has("size")) this.shown = null;
    if (lane === NONE) return this.#sayThatThereIsNoGoal();
    const move = run.moveAt(lane, step);
    const isAbsent = !run.movesOfLane[lane].length;
    const answer = run.answerAt(lane, isAbsent ? Infinity : step);
    const asked = run.answers.step[answer] ?? NONE;
    const isOver = move !== NONE && !LIVE_STATES.includes(run.stateOf(move));
    const isOld =
      isAbsent || (step > run.fresh_until && asked >= move && !isOver && run.times[asked] < run.times[step]);
    setText(byId("as-of"), isOld && answer !== NONE ? `as of t=${figure(isAbsent ? run.end : run.times[asked])}` : "");
    setText(
      byId("subject"),
      (run.agents.length > 1 ? `${run.agents[run.lanes.agent[lane]]}: ` : "") + run.labelOf(lane),
    );
    let text = run.texts[run.answers.text[answer]];
    if (move === NONE && !isAbsent) text = `It first appears at t=${figure(run.times[run.movesOfLane[lane][0]])}.`;
    else if (asked < move) text = `${run.labelOf(lane)} is ${run.stateOf(move)}: ${run.textOf(move)}.`;
    const { file, line, step_line: stepLine } = run.answers;
    const placed = answer === NONE ? run.answersOfLane[lane][0] : answer;
    const key = [lane, file[placed], line[placed], stepLine[placed], text].join();
    if (key === this.shown) return undefined;
    this.shown = key;
    const sources = run.sourcesOfAgent[run.lanes.agent[lane]];
    const places = this.#say(text, sources);
    const own = sources.find((source) => run.sources.file[source] === file[placed]);
    if (own !== undefined && line[placed]) return this.source.open(own, line[placed], stepLine[placed]);
    return this.source.open(...(places[0] ?? [sources[0] ?? NONE, 0]));
  }

  #sayThatThereIsNoGoal() {
    const hint = "No goal here has a lane: a plain goal that is over before its agent comes to rest leaves no record.";
    setText(byId("why"), `${hint} The log has what the plans did.`);
    const source = this.run.sourcesOfAgent[Math.max(0, this.cursor.agent)]?.[0] ?? NONE;
    if (source !== this.shown) this.source.open((this.shown = source), 0);
  }

  /** Shows an answer, with a button for each `(file:line)` in it. Returns those places. */
  #say(text, sources) {
    const { run } = this;
    const places = [];
    const paragraphs = text.split("\n").map((line) => {
      const depth = Math.min(6, (line.length - line.trimStart().length) / 2);
      const paragraph = element("p", depth ? "deeper" : "");
      paragraph.style.marginLeft = `${Math.max(0, depth - 1) * 10}px`;
      let done = 0;
      for (const found of line.matchAll(/:(\d+)(?=[),]| generated)/g)) {
        const nameOf = (source) => run.texts[run.sources.file[source]];
        const before = line.slice(done, found.index);
        const source = sources.find(
          (each) => before.endsWith(`(${nameOf(each)}`) || before.endsWith(` ${nameOf(each)}`),
        );
        if (source === undefined) continue;
        const place = [source, Number(found[1])];
        const button = element("button", "", baseName(nameOf(source)) + found[0]);
        button.addEventListener("click", () => this.source.open(...place));
        const lead = before.slice(0, before.length - nameOf(source).length);
        done = found.index + found[0].length;
        const isBracketed = lead.endsWith("(") && line[done] === ")";
        if (isBracketed) paragraph.append(lead.slice(0, -1), element("span", "place", "(", button, line[done++]));
        else paragraph.append(lead, button);
        places.push(place);
      }
      paragraph.append(line.slice(done));
      return paragraph;
    });
    byId("why").replaceChildren(...paragraphs.slice(0, 1000));
    return places;
  }
}
