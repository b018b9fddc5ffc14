// The conflict graph at this moment: the goals that wait, the claims, and the goals that hold them.

const MAX_CLAIMS = 12;
const MAX_GOALS_AT_A_CLAIM = 5;
const MAX_NODE_NAME_LENGTH = 6;
const NODE = 26;

class Conflicts {
  constructor(run, cursor) {
    Object.assign(this, { run, cursor, shown: null, shared: new Set(run.shared.claim) });
    byId("conflicts-panel").hidden = !run.waits.lane.length;
  }

  draw(changes) {
    const { run, cursor } = this;
    if (!run.waits.lane.length || !(changes.has("step") || changes.has("filter"))) return;
    const claims = new Map();
    for (const side of ["waits", "holds"]) {
      const { lane, claim, start, end } = run[side];
      for (let row = 0; row < lane.length && start[row] <= cursor.step; row++) {
        const agent = this.shared.has(claim[row]) ? NONE : run.lanes.agent[lane[row]];
        const isAdmitted = cursor.admitsAgent(run.lanes.agent[lane[row]]) || (agent === NONE && side === "holds");
        if (end[row] <= cursor.step || !isAdmitted) continue;
        const key = `${claim[row]} ${agent}`;
        if (!claims.has(key)) claims.set(key, { agent, claim: claim[row], waits: [], holds: [] });
        claims.get(key)[side].push(lane[row]);
      }
    }
    const contested = [...claims.values()].filter(({ waits }) => waits.length);
    const shown = contested
      .slice(0, MAX_CLAIMS)
      .map((each) => ({ ...each, waits: this.#nodes(each.waits), holds: this.#nodes(each.holds) }));
    const key = JSON.stringify([shown, contested.length]);
    if (key === this.shown) return;
    this.shown = key;
    const rest = contested.length - shown.length;
    const more = rest ? [element("p", "faint", `and ${counted(rest, "more claim")}`)] : [];
    byId("conflicts").replaceChildren(...shown.map((each) => this.#conflict(each)), ...more);
  }

  /** Returns the lanes to draw as [lane, state], with a last entry that counts those left out. */
  #nodes(lanes) {
    const count = lanes.length > MAX_GOALS_AT_A_CLAIM ? MAX_GOALS_AT_A_CLAIM - 1 : lanes.length;
    const nodes = lanes.slice(0, count).map((lane) => [lane, this.run.stateAt(lane, this.cursor.step)]);
    return count < lanes.length ? [...nodes, [NONE, `${(lanes.length - count).toLocaleString("en")} more`]] : nodes;
  }

  #conflict({ agent, claim, waits, holds }) {
    const { run } = this;
    const name = (run.agents.length > 1 && agent !== NONE ? `${run.agents[agent]}: ` : "") + run.texts[claim];
    const height = NODE * Math.max(waits.length, holds.length);
    const column = (nodes) => element("div", "", ...nodes.map(([lane, state]) => this.#node(lane, state, agent)));
    const isShort = name.length <= MAX_NODE_NAME_LENGTH;
    const above = isShort ? "" : Object.assign(element("p", "", name), { title: name });
    const middle = element("span", "claim", isShort ? name : "");
    return element(
      "div",
      "conflict",
      above,
      column(waits),
      edges(waits.length, height, true),
      middle,
      edges(holds.length, height, false),
      column(holds),
    );
  }

  /** Returns a goal's button. At a shared claim, whose `agent` is NONE, it names the goal's own agent. */
  #node(lane, state, agent) {
    if (lane === NONE) return element("span", "node more", state);
    const { run } = this;
    const label = (agent === NONE ? `${run.agents[run.lanes.agent[lane]]}: ` : "") + run.labelOf(lane);
    const button = element("button", `node ${state}`, label);
    button.title = `${label} is ${state}`;
    button.addEventListener("click", () => this.cursor.select(lane));
    return button;
  }
}

/** Arrows from a column of nodes to the middle, or from the middle to them. */
function edges(count, height, areInward) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  const curves = Array.from({ length: count }, (_, at) => {
    const ends = [height / 2, height / 2 + (at - (count - 1) / 2) * NODE];
    const [from, to] = areInward ? ends.reverse() : ends;
    return `M0 ${from} C10 ${from} 6 ${to} 16 ${to} H23 m-4 -3 l4 3 l-4 3`;
  });
  svg.setAttribute("height", height);
  svg.setAttribute("viewBox", `0 0 24 ${height}`);
  svg.setAttribute("preserveAspectRatio", "none");
  path.setAttribute("d", curves.join(" "));
  svg.append(path);
  return svg;
}
