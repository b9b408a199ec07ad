// Fills the page from the data that it carries.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

/** The columns that are drawn as bars too, and their colours. */
const BARS = { Time: "work", Waiting: "wait", Imbalance: "wait", "Lock wait": "lock", Serial: "serial" };
const CATEGORIES = { region: "region", construct: "loop or block", task: "task", device: "device", wait: "wait", lock: "lock wait" };

function coloured(node, colour) {
  node.style.setProperty("--colour", `var(--${colour})`);
  return node;
}

/** Shows what stands between backticks as code. */
function sentence(text) {
  return element("li", {}, ...text.split("`").map((part, index) => (index % 2 ? element("code", {}, part) : part)));
}

/** Fills a table that sorts by any column, and gives its rows in their first order. */
function fillTable(table, { columns, rows }) {
  const most = columns.map((_, column) => rows.reduce((most, row) => Math.max(most, row[column][1]), 1));
  const cell = ([text, value], column) => {
    const { title, isText } = columns[column];
    const node = element("td", isText ? { className: "text", title: text } : {}, text);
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
  return nodes;
}

function showBudget() {
  const parts = data.budget.filter(({ share }) => share > 0);
  for (const { name, colour, share } of parts) {
    const bar = element("div", { title: name });
    bar.style.cssText = `flex: ${100 * share}; background: var(--${colour})`;
    byId("budget").append(bar);
    byId("budget-legend").append(coloured(element("li", {}, `${name} ${Math.round(100 * share)}%`), colour));
  }
}

function showTimeline() {
  const nodes = Object.fromEntries(["lanes", "axis", "range", "tip"].map((id) => [id, byId(id)]));
  const timeline = new Timeline(data, nodes);
  byId("zoom-in").addEventListener("click", () => timeline.zoom(0.5));
  byId("zoom-out").addEventListener("click", () => timeline.zoom(2));
  byId("zoom-all").addEventListener("click", () => timeline.show(0, Infinity));
  const used = new Set(data.labels.map((label) => label.category));
  for (const [category, name] of Object.entries(CATEGORIES)) {
    if (used.has(category)) byId("legend").append(coloured(element("li", {}, name), category));
  }
  timeline.draw();
  return timeline;
}

function showSites(timeline) {
  const rows = fillTable(byId("sites"), data.siteTable);
  rows.forEach((row, index) => {
    const site = data.siteOfRow[index];
    row.firstChild.title = data.sitePaths[site];
    row.addEventListener("click", () => {
      timeline.pickedSite = timeline.pickedSite === site ? null : site;
      for (const other of rows) other.classList.toggle("picked", other === row && timeline.pickedSite !== null);
      timeline.draw();
    });
  });
}

document.title = `${data.command} – omp profile`;
for (const id of ["command", "headline", "serial"]) byId(id).textContent = data[id];
for (const id of ["advice", "notes"]) byId(id).append(...data[id].map(sentence));
showBudget();
showSites(showTimeline());
fillTable(byId("processes"), data.processTable);
byId("process-section").hidden = data.processes.length < 2;
