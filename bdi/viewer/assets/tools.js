// Elements, searching, and lists that make only the rows in sight. Text goes into the page only as text nodes.

const byId = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const figure = (time) => String(Number(time.toFixed(3)));
const baseName = (file) => file.split(/[\\/]/).pop();
const shortened = (text, most = 400) => (text.length > most ? `${text.slice(0, most)}…` : text);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

/** The last index below `length` whose key is at most `value`, or -1. Keys ascend. */
function lastAtMost(length, keyOf, value) {
  let low = 0;
  let high = length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (keyOf(middle) <= value) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

const lastIn = (sorted, value) => lastAtMost(sorted.length, (at) => sorted[at], value);

function indexesWhere(length, test) {
  const found = [];
  for (let at = 0; at < length; at++) if (test(at)) found.push(at);
  return found;
}

/** For each of `count` groups, the rows whose cell in `column` is that group. */
function grouped(column, count) {
  const groups = Array.from({ length: count }, () => []);
  column.forEach((group, row) => groups[group]?.push(row));
  return groups;
}

/** Returns the canvas's 2D context, cleared, and scaled so that it is sharp on any screen. */
function contextFor(canvas, width, height) {
  const ratio = window.devicePixelRatio;
  const [across, down] = [Math.round(width * ratio), Math.round(height * ratio)];
  if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
  const ctx = canvas.getContext("2d");
  ctx.setTransform(ratio, 0, 0, ratio, 0, 0);
  ctx.clearRect(0, 0, width, height);
  return ctx;
}

const LINE = 20;
const MAX_ELEMENT_HEIGHT = 8e6; // browsers go no further than a few times this

/** A scrolling list that makes elements only for the rows in sight. */
class VirtualList {
  constructor(box, rowHeight, makeRow, onScroll = () => this.draw()) {
    Object.assign(this, { box, rowHeight, makeRow, count: 0, top: 0, scrolledTo: 0, height: 0 });
    this.rows = box.appendChild(element("div", "rows"));
    box.addEventListener("scroll", () => {
      if (Math.abs(box.scrollTop - this.scrolledTo) < 1) return;
      this.scrolledTo = box.scrollTop;
      this.top = box.scrollTop * this.stretch;
      onScroll();
    });
    this.measure();
  }

  measure() {
    this.height = this.box.clientHeight;
  }

  /** How many pixels of rows pass for each that is scrolled. It is 1 unless there are very many. */
  get stretch() {
    const whole = this.count * this.rowHeight;
    return whole > MAX_ELEMENT_HEIGHT ? (whole - this.height) / (MAX_ELEMENT_HEIGHT - this.height) : 1;
  }

  get first() {
    return Math.floor(this.top / this.rowHeight);
  }

  get last() {
    return Math.min(this.count - 1, Math.floor((this.top + this.height) / this.rowHeight));
  }

  resize(count) {
    this.count = count;
    this.rows.style.height = `${Math.min(count * this.rowHeight, MAX_ELEMENT_HEIGHT)}px`;
    this.scroll(this.top);
  }

  scroll(top) {
    this.top = clamp(top, 0, Math.max(0, this.count * this.rowHeight - this.height));
  }

  /** Put the row that far down the box, as a share of its height. */
  place(row, share) {
    this.scroll((row - Math.floor((share * this.height) / this.rowHeight)) * this.rowHeight);
  }

  reveal(row) {
    this.scroll(clamp(this.top, (row + 1) * this.rowHeight - this.height, row * this.rowHeight));
  }

  draw() {
    const scrollTop = Math.round(this.top / this.stretch);
    const made = [];
    for (let at = this.first; at <= this.last; at++) {
      const row = this.makeRow(at);
      row.classList.add("row");
      row.style.top = `${at * this.rowHeight - this.top + scrollTop}px`;
      row.style.height = `${this.rowHeight}px`;
      made.push(row);
    }
    this.rows.replaceChildren(...made);
    if (scrollTop !== this.scrolledTo) this.box.scrollTop = this.scrolledTo = scrollTop;
  }

  rowAt(event) {
    const row = Math.floor((event.clientY - this.box.getBoundingClientRect().top + this.top) / this.rowHeight);
    return row >= 0 && row < this.count ? row : -1;
  }
}
