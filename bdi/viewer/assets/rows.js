// Which rows the timeline has: each agent, then its lanes that match the filter.
// With no filter, they are the lanes that reach into the stretch in sight.

class Rows {
  constructor(run, cursor) {
    Object.assign(this, { run, cursor });
    this.ofLane = new Int32Array(run.laneCount);
    this.ofAgent = new Int32Array(run.agents.length);
    /** A lane's number, or for an agent, the complement (~) of its number. */
    this.items = [];
  }

  choose() {
    const { run, cursor } = this;
    const { filter } = cursor;
    const isShown = (lane) => (filter.isEmpty ? cursor.sees(lane) || lane === cursor.lane : filter.admitsLane(lane));
    this.ofLane.fill(NONE);
    this.ofAgent.fill(NONE);
    this.items = [];
    run.lanesOfAgent.forEach((own, agent) => {
      if (!cursor.admitsAgent(agent)) return;
      const lanes = own.filter(isShown);
      if (!lanes.length && !filter.admitsAgent(agent)) return;
      this.ofAgent[agent] = this.items.push(~agent) - 1;
      for (const lane of lanes) this.ofLane[lane] = this.items.push(lane) - 1;
    });
  }

  /** The nearest lane above or below the selected one. */
  neighbour(direction) {
    const from = this.ofLane[this.cursor.lane] ?? NONE;
    for (let row = from + direction; row >= 0 && row < this.items.length; row += direction) {
      if (this.items[row] >= 0) return this.items[row];
    }
    return this.cursor.lane;
  }
}
