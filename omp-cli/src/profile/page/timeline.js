// Draws each thread's spans, and lets the reader zoom and pan. Times are nanoseconds since the run began.
"use strict";

const STRIP_HEIGHT = 10;
const LEVEL_HEIGHT = 17;
/** Levels beyond these are thin, and have no text. */
const FULL_LEVELS = 3;
const THIN_HEIGHT = 5;
const SHORTEST_VIEW = 200;
/** From this many threads on, the timeline starts out compact. It then shares this height among them. */
const MANY_LANES = 64;
const COMPACT_HEIGHT = 512;
const CUT_HEIGHT = 4;
const FONT = "11px system-ui, sans-serif";

/** Makes an element. A name from the program only ever becomes its text. */
function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/** With as many decimals as tell apart two times that differ by `step`. */
function duration(time, step = time / 100) {
  const [scale, unit] = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"]].find(([scale]) => time >= scale) ?? [1, "ns"];
  const decimals = scale === 1 ? 0 : Math.max(0, Math.ceil(Math.log10(scale / step) - 1e-9));
  return `${(time / scale).toFixed(decimals)} ${unit}`;
}

/** The position of the first item that passes `test`, in a list where all that pass come last. */
function firstWhere(list, test) {
  let [low, high] = [0, list.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (test(list[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** Calls `visit` for each four numbers of a flat list, with the first of them summed up. */
function unpack(numbers, visit) {
  for (let index = 0, time = 0; index < numbers.length; index += 4) {
    time += numbers[index];
    visit(time, numbers[index + 1], numbers[index + 2], numbers[index + 3]);
  }
}

/** Clears a canvas, and gives a context that draws on it in CSS pixels. */
function prepare(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  return Object.assign(context, { font: FONT, textBaseline: "middle" });
}

/** Slanted lines, for the time of which only the long spans were kept. */
function hatching(context, colour) {
  const tile = element("canvas", { width: 6, height: 6 }).getContext("2d");
  Object.assign(tile, { fillStyle: colour, globalAlpha: 0.5 });
  for (let step = 0; step < 6; step++) tile.fillRect(step, 5 - step, 1, 1);
  return context.createPattern(tile.canvas, "repeat");
}

/** Where the spans of a depth begin in their lane. */
function levelTop(depth) {
  return STRIP_HEIGHT + 2 + THIN_HEIGHT * depth + (LEVEL_HEIGHT - THIN_HEIGHT) * Math.min(depth, FULL_LEVELS);
}

class Lane {
  /** The spans at each depth. Those of one depth do not overlap. */
  levels = [];
  samples = [];

  constructor({ number, spans, samples, windows, isCut }, process, labels, name) {
    Object.assign(this, { windows, isCut, name });
    unpack(spans, (start, length, depth, label) => {
      while (this.levels.length <= depth) this.levels.push([]);
      this.levels[depth].push({ start, end: start + length, depth, label: labels[label] });
    });
    unpack(samples, (time, work, wait, lock) => this.samples.push({ time, work, wait, lock }));
    this.serialLife = number === 0 ? process : null;
    this.canvas = element("canvas");
    this.node = element("div", { className: "lane" }, element("span", {}, `thread ${number}`), this.canvas);
  }

  /** With a height, the lane is only its strip. */
  setCompact(height) {
    this.compactHeight = height;
    const levels = Math.max(this.levels.length, this.windows ? 1 : 0);
    this.canvas.style.height = `${height ?? levelTop(levels) + (this.isCut ? CUT_HEIGHT : 0)}px`;
  }

  /** What the thread does during `view`, in words. */
  describe({ start, end }) {
    const part = (activity) => Math.round((100 * (this.spent(activity, end) - this.spent(activity, start))) / (end - start));
    return `${this.name}: ${part("work")}% work, ${part("wait")}% wait and ${part("lock")}% lock wait in view`;
  }

  /** The span of this depth at `time`, or else the next or the last. */
  spanNear(depth, time) {
    const level = this.levels[depth] ?? [];
    return level[firstWhere(level, ({ end }) => end >= time)] ?? level.at(-1);
  }

  /** The thread's total of `activity` at any time. */
  spent(activity, time) {
    const after = firstWhere(this.samples, (sample) => sample.time > time);
    const [from, to] = [this.samples[after - 1], this.samples[after]];
    if (!from || !to) return from?.[activity] ?? 0;
    return from[activity] + ((to[activity] - from[activity]) * (time - from.time)) / (to.time - from.time);
  }

  spanAt(time, y, slack) {
    if (this.compactHeight) return undefined;
    const level = this.levels.findLast((_, depth) => levelTop(depth) <= y) ?? [];
    const within = (margin) => {
      const span = level[firstWhere(level, ({ end }) => end >= time - margin)];
      return span?.start <= time + margin ? span : undefined;
    };
    return within(0) ?? within(slack);
  }

  draw(view, colour, pickedSite, picked) {
    const context = prepare(this.canvas);
    const width = this.canvas.clientWidth;
    const step = (view.end - view.start) / width;
    const x = (time) => Math.min(Math.max((time - view.start) / step, 0), width);
    this.drawStrip(context, view, step, x, colour);
    if (!this.compactHeight) {
      if (this.windows) this.drawThinning(context, view, step, x, colour);
      this.drawSpans(context, view, x, colour, pickedSite);
    }
    if (picked?.lane !== this) return;
    const { start, end, depth } = (!this.compactHeight && picked.span) || view;
    const [top, bottom] = depth === undefined ? [0, this.compactHeight ?? STRIP_HEIGHT] : [levelTop(depth), levelTop(depth + 1) - 1];
    Object.assign(context, { globalAlpha: 1, strokeStyle: colour("ink"), lineWidth: 2 });
    if (end >= view.start && start <= view.end) context.strokeRect(x(start), top, x(end) - x(start), bottom - top);
  }

  /** Hatches the thread's life, but for the windows in which every span was kept. */
  drawThinning(context, view, step, x, colour) {
    const { first, length, period } = this.windows;
    const [top, height] = [levelTop(0), this.canvas.clientHeight];
    const [from, to] = [x(this.samples[0].time), x(this.samples.at(-1).time)];
    context.fillStyle = hatching(context, colour("muted"));
    context.fillRect(from, top, to - from, height);
    if (length < step) return;
    for (let time = first + Math.floor((view.start - first) / period) * period; time < view.end; time += period) {
      context.clearRect(x(time), top, x(time + length) - x(time), height);
    }
  }

  drawSpans(context, view, x, colour, pickedSite) {
    this.levels.forEach((level, depth) => {
      const top = levelTop(depth);
      let drawnTo = -1;
      for (let index = firstWhere(level, ({ end }) => end >= view.start); level[index]?.start <= view.end; index++) {
        const { start, end, label } = level[index];
        const [left, right] = [x(start), x(end)];
        const isPicked = label.site === pickedSite;
        if (right <= drawnTo && !isPicked) continue;
        const shown = Math.max(right - left - (right - left > 4 ? 1 : 0), 0.5);
        drawnTo = left + shown;
        context.globalAlpha = pickedSite === null || isPicked ? 1 : 0.2;
        context.fillStyle = colour(label.category);
        context.fillRect(left, top, shown, levelTop(depth + 1) - top - 1);
        if (shown > 44 && depth < FULL_LEVELS) this.drawText(context, label.text, left, top, shown);
        if (this.isCut && depth === this.levels.length - 1) {
          context.fillStyle = colour("ink");
          context.fillRect(left, levelTop(depth + 1), shown, CUT_HEIGHT - 1);
        }
      }
    });
  }

  drawStrip(context, view, step, x, colour) {
    if (this.serialLife) {
      context.fillStyle = colour("serial");
      context.fillRect(x(this.serialLife.start), 0, x(this.serialLife.end) - x(this.serialLife.start), STRIP_HEIGHT);
    }
    // A compact strip has a gap below it, if there is room for one.
    const whole = this.compactHeight ? this.compactHeight - (this.compactHeight > 3 ? 1 : 0) : STRIP_HEIGHT;
    for (let column = 0, time = view.start; time < view.end; column++, time += step) {
      let bottom = whole;
      for (const activity of ["work", "lock", "wait"]) {
        const height = (whole * (this.spent(activity, time + step) - this.spent(activity, time))) / step;
        context.fillStyle = colour(activity);
        context.fillRect(column, (bottom -= height), 1, height);
      }
    }
  }

  drawText(context, text, left, top, width) {
    context.save();
    context.beginPath();
    context.rect(left, top, width - 3, LEVEL_HEIGHT);
    context.clip();
    context.fillStyle = "#14203a";
    context.fillText(text, left + 4, top + LEVEL_HEIGHT / 2);
    context.restore();
  }
}

class Timeline {
  lanes = [];
  pickedSite = null;
  /** A lane, and perhaps one of its spans. */
  picked = null;

  constructor(data, nodes) {
    Object.assign(this, { nodes, duration: Math.max(data.duration, SHORTEST_VIEW) });
    this.view = { start: 0, end: this.duration };
    for (const process of data.processes) {
      if (data.processes.length > 1 && process.lanes.length) nodes.lanes.append(element("h3", {}, process.name));
      const name = ({ number }) => `thread ${number}${data.processes.length > 1 ? ` of ${process.name}` : ""}`;
      for (const record of process.lanes) this.#add(new Lane(record, process, data.labels, name(record)));
    }
    this.setCompact(this.lanes.length >= MANY_LANES);
    nodes.compact.addEventListener("click", () => this.setCompact(!this.isCompact));
    addEventListener("scroll", () => this.#explain());
    nodes.lanes.addEventListener("keydown", (event) => this.#press(event));
    new ResizeObserver(() => this.draw()).observe(nodes.lanes);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
    nodes.lanes.addEventListener("scroll", () => this.draw());
  }

  setCompact(isCompact) {
    const height = Math.min(Math.max(Math.floor(COMPACT_HEIGHT / this.lanes.length), 1), STRIP_HEIGHT);
    this.isCompact = isCompact;
    this.nodes.compact.ariaPressed = isCompact;
    this.nodes.lanes.classList.toggle("compact", isCompact);
    this.lanes.forEach((lane, index) => {
      lane.setCompact(isCompact ? height : undefined);
      lane.node.classList.toggle("labelled", index % 2 ** Math.ceil(Math.log2(24 / height)) === 0);
    });
    this.draw();
  }

  /** Zooms to the longest span of `site`, and picks it. Returns false if the timeline has none. */
  showSite(site) {
    let longest = null;
    for (const lane of this.lanes) {
      for (const span of lane.levels.flat().filter(({ label }) => label.site === site)) {
        if (!longest || span.end - span.start > longest.span.end - longest.span.start) longest = { lane, span };
      }
    }
    if (!longest) return false;
    this.setCompact(false);
    this.#fit(longest.span);
    this.#pick(longest.lane, longest.span);
    return true;
  }

  #fit({ start, end }) {
    this.show(start - (end - start) / 20, 1.1 * (end - start));
  }

  #pick(lane, span) {
    this.picked = lane ? { lane, span } : null;
    const { top, bottom } = lane?.node.getBoundingClientRect() ?? {};
    const frame = this.nodes.lanes.getBoundingClientRect();
    if (lane) this.nodes.lanes.scrollTop += Math.min(top - frame.top, 0) || Math.max(bottom - frame.bottom, 0);
    if (span && (span.end < this.view.start || span.start > this.view.end)) this.pan(span.start - (this.view.start + this.view.end) / 2);
    this.draw();
  }

  /** Goes through a lane's strip and its levels, and then to the next lane. */
  #pickVertically(step) {
    if (!this.picked) return this.#pick(this.lanes[0]);
    const { lane, span } = this.picked;
    const { start, end } = span ?? this.view;
    const time = (Math.max(start, this.view.start) + Math.min(end, this.view.end)) / 2;
    const depth = this.isCompact ? -2 : (span?.depth ?? -1) + step;
    const inLane = depth >= 0 ? lane.spanNear(depth, time) : undefined;
    if (inLane || depth === -1) this.#pick(lane, inLane);
    else this.#pick(this.lanes[this.lanes.indexOf(lane) + step] ?? lane);
  }

  #pickSideways(step) {
    const { lane, span } = this.picked ?? { lane: this.lanes[0] };
    const level = lane.levels[span?.depth];
    this.#pick(lane, span ? (level[level.indexOf(span) + step] ?? span) : lane.spanNear(0, this.view.start));
  }

  #add(lane) {
    const { canvas } = lane;
    const pixel = () => (this.view.end - this.view.start) / canvas.clientWidth;
    const time = (event) => this.view.start + event.offsetX * pixel();
    const span = (event) => lane.spanAt(time(event), event.offsetY, 2 * pixel());
    canvas.addEventListener("wheel", (event) => {
      // A pinch arrives with Ctrl too. The plain wheel is left to scroll the page.
      const isSideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
      if (event.ctrlKey || event.metaKey) this.zoom(1.01 ** Math.max(-50, Math.min(event.deltaY, 50)), time(event));
      else if (isSideways) this.pan(event.deltaX * pixel());
      else return;
      event.preventDefault();
    }, { passive: false });
    // A finger reports no movement of its own, and never rests quite still.
    let [lastX, dragged] = [0, 0];
    canvas.addEventListener("pointerdown", (event) => {
      [lastX, dragged] = [event.clientX, 0];
      if (event.isTrusted) canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", (event) => {
      if (!event.buttons) return this.#explain(this.#describe(lane, span(event)), event);
      dragged += Math.abs(lastX - event.clientX);
      this.pan((lastX - event.clientX) * pixel());
      lastX = event.clientX;
    });
    canvas.addEventListener("click", (event) => dragged < 8 && this.#pick(lane, lane.spanAt(time(event), event.offsetY, 8 * pixel())));
    canvas.addEventListener("pointerleave", () => this.#explain());
    canvas.addEventListener("dblclick", (event) => this.#fit(span(event) ?? { start: 0, end: this.duration }));
    this.lanes.push(lane);
    this.nodes.lanes.append(lane.node);
  }

  #press(event) {
    const nudge = (this.view.end - this.view.start) / 8;
    const actions = {
      "+": () => this.zoom(0.5),
      "=": () => this.zoom(0.5),
      "-": () => this.zoom(2),
      arrowleft: () => this.pan(-nudge),
      arrowright: () => this.pan(nudge),
      arrowup: () => this.#pickVertically(-1),
      arrowdown: () => this.#pickVertically(1),
      p: () => this.#pickSideways(-1),
      n: () => this.#pickSideways(1),
      enter: () => this.picked?.span && this.#fit(this.picked.span),
      escape: () => this.#pick(null),
    };
    const action = actions[event.key.toLowerCase()];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }

  #describe(lane, span) {
    if (!span) return lane.describe(this.view);
    const { start, end, label } = span;
    const when = `${duration(end - start)}, from ${duration(start, Math.max(end - start, 1) / 10)}, on ${lane.name}`;
    return [label.text, label.function && `in ${label.function}`, when].filter(Boolean).join("\n");
  }

  #explain(text, event) {
    const { tip } = this.nodes;
    tip.hidden = !text;
    if (!text) return;
    tip.textContent = text;
    tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 20))}px`;
    tip.style.top = `${Math.min(event.clientY + 16, innerHeight - tip.offsetHeight)}px`;
  }

  zoom(factor, around = (this.view.start + this.view.end) / 2) {
    const { start, end } = this.view;
    factor = Math.max(factor, SHORTEST_VIEW / (end - start));
    this.show(around - (around - start) * factor, (end - start) * factor);
  }

  pan(distance) {
    this.show(this.view.start + distance, this.view.end - this.view.start);
  }

  show(start, length) {
    length = Math.min(Math.max(length, SHORTEST_VIEW), this.duration);
    start = Math.min(Math.max(start, 0), this.duration - length);
    this.view = { start, end: start + length };
    this.draw();
  }

  /** Draws only the lanes that are in sight, so that a thousand threads are as quick as ten. */
  draw() {
    // Whatever lay under the pointer may have moved.
    this.#explain();
    this.nodes.detail.textContent = this.picked ? this.#describe(this.picked.lane, this.picked.span) : "";
    const style = getComputedStyle(document.documentElement);
    const colours = {};
    const colour = (name) => (colours[name] ??= style.getPropertyValue(`--${name}`));
    const frame = this.nodes.lanes.getBoundingClientRect();
    const inSight = this.lanes.filter(({ node }) => {
      const { top, bottom } = node.getBoundingClientRect();
      return bottom >= frame.top && top <= frame.bottom;
    });
    for (const lane of inSight) lane.draw(this.view, colour, this.pickedSite, this.picked);
    // A scroll bar beside the lanes makes them narrower than the axis would be.
    this.nodes.axis.style.width = `${inSight[0]?.canvas.clientWidth ?? 0}px`;
    this.#drawAxis(colour);
    this.nodes.range.textContent = `${duration(this.view.end - this.view.start)} in view`;
  }

  #drawAxis(colour) {
    const { start, end } = this.view;
    const [context, width] = [prepare(this.nodes.axis), this.nodes.axis.clientWidth];
    const least = ((end - start) * 110) / Math.max(width, 1);
    const step = [1, 2, 5, 10].map((digit) => digit * 10 ** Math.floor(Math.log10(least))).find((step) => step >= least);
    context.fillStyle = colour("muted");
    for (let time = Math.ceil(start / step) * step; time < end; time += step) {
      const x = Math.round(((time - start) * width) / (end - start));
      context.fillRect(x, 6, 1, 14);
      const text = time === 0 ? "0" : duration(time, step);
      if (x + 4 + context.measureText(text).width < width) context.fillText(text, x + 4, 11);
    }
  }
}
