// The flame graph: each call is a button under its caller, as wide as its share of the samples.

class Flames {
  constructor(nodes) {
    this.nodes = nodes;
    nodes.graph.addEventListener("keydown", (event) => this.#press(event));
  }

  /** `list` has each call before those that it makes. */
  show(list) {
    const open = [];
    for (const [depth, time, name, fullName, file] of list) {
      const parent = open[depth - 1];
      const last = parent?.children.at(-1);
      const start = last ? last.start + last.time : (parent?.start ?? 0);
      open[depth] = { depth, time, name, fullName, file, parent, start, children: [] };
      parent?.children.push(open[depth]);
    }
    this.root = open[0];
    this.#zoom(this.root);
  }

  #zoom(top) {
    const calls = [top];
    for (let index = 0; index < calls.length; index++) {
      calls.push(...calls[index].children.filter(({ time }) => time * 500 >= top.time));
    }
    for (let caller = top.parent; caller; caller = caller.parent) calls.push(caller);
    this.buttons = new Map(calls.map((call) => [call, this.#button(call, top)]));
    this.nodes.graph.replaceChildren(...this.buttons.values());
    const depth = calls.reduce((most, call) => Math.max(most, call.depth), 0);
    this.nodes.graph.style.height = `${(depth + 1) * LEVEL_HEIGHT}px`;
    this.#pick(top);
  }

  #button(call, top) {
    const button = element("button", { tabIndex: -1, title: this.#describe(call) }, call.name);
    const [left, width] = call.depth < top.depth ? [0, 1] : [(call.start - top.start) / top.time, call.time / top.time];
    // The calls of one library or source file have one hue.
    const hue = [...call.file.split(":")[0]].reduce((hash, letter) => (hash * 31 + letter.codePointAt(0)) % 360, 210);
    button.style.cssText = `left: ${100 * left}%; width: ${100 * width}%; top: ${call.depth * LEVEL_HEIGHT}px; --hue: ${hue}`;
    button.addEventListener("focus", () => this.#pick(call));
    button.addEventListener("click", () => {
      this.#zoom(call);
      this.buttons.get(call).focus();
    });
    return button;
  }

  #describe({ fullName, file, time }) {
    return `${fullName}${file && ` (${file})`}: ${duration(time)}, ${((100 * time) / this.root.time).toFixed(1)}%`;
  }

  /** Only the picked call is a stop for the Tab key. */
  #pick(call) {
    for (const [other, button] of this.buttons) button.tabIndex = other === call ? 0 : -1;
    this.picked = call;
    this.nodes.detail.textContent = this.#describe(call);
  }

  #press(event) {
    const { parent, children } = this.picked;
    const beside = (step) => parent?.children[parent.children.indexOf(this.picked) + step];
    const moves = { ArrowUp: parent, ArrowDown: children[0], ArrowLeft: beside(-1), ArrowRight: beside(1) };
    if (!(event.key in moves)) return;
    event.preventDefault();
    const button = this.buttons.get(moves[event.key]);
    if (button) {
      this.#pick(moves[event.key]);
      button.focus();
    }
  }
}
