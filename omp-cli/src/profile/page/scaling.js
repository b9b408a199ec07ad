// The chart of the estimated speed-up. Both axes double at each step, so that perfect scaling is the diagonal.

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function scalingChart({ cores, speedUps }) {
  const [left, right, top, bottom] = [34, 400, 14, 160];
  const [first, last] = [cores[0], cores.at(-1)];
  const least = Math.min(1, ...speedUps);
  const x = (count) => left + 16 + ((right - left - 32) * Math.log2(count / first)) / Math.log2(last / first);
  const y = (speedUp) => bottom - ((bottom - top) * Math.log2(speedUp / least)) / Math.log2(last / least);
  const line = (className, values) => shape("polyline", { class: className, points: cores.map((count, index) => `${x(count)},${y(values[index])}`).join(" ") });
  const text = (x, y, content, className = "") => shape("text", { x, y, class: className }, content);
  const figures = speedUps.map((speedUp) => `${speedUp.toFixed(speedUp < 100 ? 1 : 0)}×`);
  const summary = cores.map((count, index) => `${figures[index]} on ${count} cores`).join(", ");
  return shape(
    "svg",
    { viewBox: `0 0 ${right} ${bottom + 32}`, role: "img", "aria-label": summary },
    ...[1, 4, 16, 64, 256].flatMap((level) => [
      shape("line", { class: "grid", x1: left, x2: right, y1: y(level), y2: y(level) }),
      text(left - 17, y(level) + 4, `${level}×`),
    ]),
    line("perfect", cores),
    text(x(last / 4) - 22, y(last / 4) - 8, "perfect"),
    line("estimate", speedUps),
    ...cores.flatMap((count, index) => [
      shape("circle", { cx: x(count), cy: y(speedUps[index]), r: 3 }),
      text(x(count), y(speedUps[index]) - 6, figures[index], "figure"),
      text(x(count), bottom + 15, count),
    ]),
    text((left + right) / 2, bottom + 29, "cores"),
  );
}
