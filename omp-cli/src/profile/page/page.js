// Fills the page from the data that it carries.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

/** The columns that are drawn as bars too, and their colours. */
const BARS = { Time: "work", Waiting: "wait", Imbalance: "wait", "Lock wait": "lock", Serial: "serial", "No CPU": "starved" };
const CATEGORIES = { region: "region", construct: "loop or block", task: "task", device: "device", wait: "wait", lock: "lock wait" };

function coloured(node, colour) {
  node.style.setProperty("--colour", `var(--${colour})`);
  return node;
}

/** Shows what stands between backticks as code. */
function sentence(text, tag = "li") {
  return element(tag, {}, ...text.split("`").map((part, index) => (index % 2 ? element("code", {}, part) : part)));
}

/**
 * Fills a table that sorts by any column, and whose rows can be picked to read them in full.
 * Gives a function that picks a row by its first position. `onPick` is told of that, or of null, and may add a line.
 */
function fillTable(table, { columns, rows }, onPick = () => "") {
  const most = columns.map((_, column) => rows.reduce((most, row) => Math.max(most, row[column][1]), 1));
  const cell = ([text, value], column) => {
    const { title, isText } = columns[column];
    const node = element("td", isText ? { className: "text", title: value ?? "" } : {}, text);
    if (title in BARS && value !== null) {
      coloured(node, BARS[title]).className = "bar";
      node.style.setProperty("--share", `${(100 * value) / most[column]}%`);
    }
    return node;
  };
  const nodes = rows.map((row) => element("tr", {}, ...row.map(cell)));
  const body = element("tbody");
  const arrange = (order) => order.forEach((row) => body.append(nodes[row]));
  const titles = columns.map(({ title, meaning, isText }, column) => {
    const node = element("th", { className: isText ? "text" : "", title: meaning }, element("button", {}, title));
    const compare = isText ? (a, b) => (a ?? "").localeCompare(b ?? "", "en", { numeric: true }) : (a, b) => a - b;
    node.addEventListener("click", () => {
      const ascends = node.ariaSort ? node.ariaSort === "descending" : isText;
      for (const title of titles) title.ariaSort = null;
      node.ariaSort = ascends ? "ascending" : "descending";
      arrange([...rows.keys()].sort((a, b) => (ascends ? 1 : -1) * compare(rows[a][column][1], rows[b][column][1])));
    });
    return node;
  });
  arrange([...rows.keys()]);
  table.append(element("thead", {}, element("tr", {}, ...titles)), body);

  let picked = null;
  const pick = (row) => {
    picked = row;
    nodes.forEach((node, index) => node.classList.toggle("picked", index === row));
    const inFull = ([text, value], column) => text && `${columns[column].title}: ${columns[column].isText ? value : text}`;
    const lines = [...(rows[row] ?? []).map(inFull).filter((_, column) => columns[column].isText), onPick(row)];
    byId(`${table.id}-detail`).textContent = lines.filter(Boolean).join("\n");
    return nodes[row];
  };
  nodes.forEach((node, row) => {
    // Only one row is a stop for the Tab key.
    node.tabIndex = row === 0 ? 0 : -1;
    node.addEventListener("focus", () => nodes.forEach((other) => (other.tabIndex = other === node ? 0 : -1)));
    node.addEventListener("click", () => pick(picked === row ? null : row));
    node.addEventListener("keydown", (event) => {
      if (event.key === "Enter" || event.key === " ") node.click();
      else if (event.key === "ArrowDown") node.nextSibling?.focus();
      else if (event.key === "ArrowUp") node.previousSibling?.focus();
      else return;
      event.preventDefault();
    });
  });
  return pick;
}

function showBudget() {
  const parts = data.budget.filter(({ name, share }) => share >= 0.005 || name === "serial");
  for (const { name, colour, share } of parts) {
    const bar = element("div", { title: name });
    bar.style.cssText = `flex: ${100 * share}; background: var(--${colour})`;
    byId("budget").append(bar);
    byId("budget-legend").append(coloured(element("li", {}, `${name} ${Math.round(100 * share)}%`), colour));
  }
}

function showTimeline() {
  const nodes = Object.fromEntries(["lanes", "axis", "range", "tip", "compact"].map((id) => [id, byId(id)]));
  const timeline = new Timeline(data, { ...nodes, detail: byId("span-detail") });
  byId("zoom-in").addEventListener("click", () => timeline.zoom(0.5));
  byId("zoom-out").addEventListener("click", () => timeline.zoom(2));
  byId("zoom-all").addEventListener("click", () => timeline.show(0, Infinity));
  const used = new Set(data.labels.map((label) => label.category));
  for (const [category, name] of Object.entries(CATEGORIES)) {
    if (used.has(category)) byId("legend").append(coloured(element("li", {}, name), category));
  }
  const long = Math.max(0, ...timeline.lanes.map(({ windows }) => windows?.long ?? 0));
  if (long) byId("legend").append(element("li", { className: "thinned" }, `thinned: only spans over ${duration(long, long / 10)}`));
  if (timeline.lanes.some(({ isCut }) => isCut)) byId("legend").append(coloured(element("li", {}, `cut below ${data.depths} levels`), "ink"));
  return timeline;
}

/** Gives a function that makes a sentence with links to the row and the spans that it is about. */
function showSites(timeline) {
  const pickRow = fillTable(byId("sites"), data.siteTable, (row) => {
    timeline.pickedSite = data.siteOfRow[row] ?? null;
    timeline.draw();
    return row === null ? "" : data.sitePaths[timeline.pickedSite];
  });
  const link = (text, action) => element("button", { className: "link", onclick: action }, text);
  return ({ text, site }, tag) => {
    const node = sentence(text, tag);
    const pick = () => pickRow(data.siteOfRow.indexOf(site));
    if (site !== null) node.append(link("row", () => pick().focus()));
    if (data.labels.some((label) => label.site === site)) {
      node.append(link("spans", () => pick() && timeline.showSite(site) && byId("lanes").focus()));
    }
    return node;
  };
}

function showFlames() {
  const flames = new Flames({ graph: byId("flames"), detail: byId("flame-detail") });
  const kinds = ["Python", "Native"].filter((kind) => data.flames[kind].length);
  const buttons = kinds.map((kind) => element("button", {}, kind));
  buttons.forEach((button, index) => {
    button.addEventListener("click", () => {
      for (const other of buttons) other.ariaPressed = other === button;
      flames.show(data.flames[kinds[index]]);
    });
  });
  if (kinds.length > 1) byId("flame-kinds").append(...buttons);
  buttons[0]?.click();
}

const hasContent = {
  lack: data.lack,
  summary: data.advice.length,
  "scaling-section": data.scaling,
  "timeline-section": !data.lack,
  "site-section": !data.lack,
  "serial-section": data.serialTable.rows.length,
  "flame-section": data.flames.Native.length + data.flames.Python.length,
  "process-section": data.processes.length > 1,
};
for (const [id, isShown] of Object.entries(hasContent)) byId(id).hidden = !isShown;
document.title = `${data.command} – omp profile`;
for (const id of ["command", "headline", "serial", "lack"]) byId(id).textContent = data[id];
byId("notes").append(...data.notes.map((note) => sentence(note)));
showBudget();
const timeline = showTimeline();
const linked = showSites(timeline);
byId("advice").append(...data.advice.map((finding) => linked(finding)));
if (data.scaling) byId("scaling").append(scalingChart(data.scaling), linked(data.scaling.cap, "p"));
fillTable(byId("serial-table"), data.serialTable);
fillTable(byId("processes"), data.processTable);
showFlames();
timeline.draw();
