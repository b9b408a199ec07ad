// Uses the page as a reader would, and leaves what it saw in an attribute, as the bytes of some JSON.
{
  const all = (selector) => [...document.querySelectorAll(selector)];
  const texts = (selector) => all(selector).filter((node) => node.checkVisibility()).map((node) => node.textContent);
  const lanes = all("#lanes canvas");
  const picture = () => lanes.map((canvas) => canvas.toDataURL()).join();
  const changes = (action, look = picture) => {
    const before = look();
    action();
    return look() !== before;
  };
  const range = () => byId("range").textContent;
  const press = (node, ...keys) => keys.forEach((key) => node.dispatchEvent(new KeyboardEvent("keydown", { bubbles: true, key })));
  const isDrawn = (lane) => lane.getContext("2d").getImageData(0, 0, lane.width, lane.height).data.some(Boolean);

  const seen = {
    command: byId("command").textContent,
    headline: byId("headline").textContent,
    firstText: texts("body > p, main h2")[0],
    foreignElements: all("img, body script").length - 3,
    lanes: lanes.length,
    drawnLanes: lanes.filter((lane) => lane.width && isDrawn(lane)).length,
    isCompact: byId("compact").ariaPressed === "true",
    processes: all("#processes tbody tr").length,
    legend: texts("#legend li").join(),
    serialShares: [texts("#budget-legend li").find((text) => text.startsWith("serial")), byId("serial").textContent].map((text) => text?.match(/\d+%/)?.[0]),
    chartPoints: all("#scaling circle").length,
    places: texts("#sites tbody tr").join(),
  };

  if (lanes.length && !data.lack && !seen.isCompact) {
    const [wholePicture, wholeRange] = [picture(), range()];
    // The middle of the first thread's first span.
    const [start, length] = data.processes[0].lanes[0].spans;
    const box = lanes[0].getBoundingClientRect();
    const at = { clientX: box.left + (box.width * (start + length / 2)) / data.duration, clientY: box.top + 20 };
    const send = (Kind, name, options) => lanes[0].dispatchEvent(new Kind(name, { bubbles: true, ...at, ...options }));
    const picked = () => byId("span-detail").textContent;

    send(PointerEvent, "pointermove");
    seen.tip = byId("tip").textContent;
    seen.wheelZooms = changes(() => send(WheelEvent, "wheel", { deltaY: -100, ctrlKey: true }), range);
    seen.tipEnds = byId("tip").hidden;
    seen.doubleClickFits = changes(() => send(MouseEvent, "dblclick"), range);
    seen.keyPans = changes(() => press(lanes[0], "ArrowRight"));
    byId("zoom-all").click();
    seen.buttonResets = picture() === wholePicture && range() === wholeRange;

    for (const name of ["pointerdown", "pointerup", "click"]) send(PointerEvent, name, { pointerType: "touch" });
    seen.tapped = picked();
    press(lanes[0], "Escape", "ArrowDown", "ArrowDown");
    seen.keyed = picked();
    press(lanes[0], "Escape");

    seen.rowPicksOut = changes(() => press(all("#sites tbody tr")[0], "Enter"));
    all("#sites th")[0].click();
    seen.firstPlaceByName = all("#sites td")[0].textContent;
    seen.rowInFull = byId("sites-detail").textContent;

    const link = (name) => all("#advice li").find((item) => item.textContent.includes("threads wait"))?.querySelector(`.link:nth-of-type(${name})`);
    link(1)?.click();
    seen.linkedRow = document.activeElement.matches("tr.picked") ? document.activeElement.textContent : null;
    link(2)?.click();
    seen.linkedSpan = picked();
    seen.compactShrinks = changes(() => byId("compact").click(), () => byId("lanes").scrollHeight);
  }

  seen.flames = texts("#flames button");
  if (seen.flames.length > 1) {
    seen.flameKeyMoves = changes(() => press(byId("flames"), "ArrowDown"), () => byId("flame-detail").textContent);
  }
  document.body.dataset.seen = JSON.stringify([...new TextEncoder().encode(JSON.stringify(seen))]);
}
