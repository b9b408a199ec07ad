// Uses the page as a reader would, and leaves what it saw in an attribute, as the bytes of some JSON.
{
  const all = (selector) => [...document.querySelectorAll(selector)];
  const lanes = all("#lanes canvas");
  const picture = () => lanes.map((canvas) => canvas.toDataURL()).join();
  const changes = (action, look = picture) => {
    const before = look();
    action();
    return look() !== before;
  };
  const range = () => byId("range").textContent;
  const [wholePicture, wholeRange] = [picture(), range()];

  // The middle of the first thread's first span.
  const [start, length] = data.processes[0].lanes[0].spans;
  const box = lanes[0].getBoundingClientRect();
  const at = { clientX: box.left + (box.width * (start + length / 2)) / data.duration, clientY: box.top + 20 };
  const send = (Kind, name, options) => lanes[0].dispatchEvent(new Kind(name, { bubbles: true, ...at, ...options }));

  const seen = {
    command: byId("command").textContent,
    foreignElements: all("img, body script").length - 4,
    lanes: lanes.length,
    drawnLanes: lanes.filter((lane) => lane.getContext("2d").getImageData(0, 20, lane.width, 1).data.some(Boolean)).length,
    processes: all("#processes tbody tr").length,
  };
  send(PointerEvent, "pointermove");
  seen.tip = byId("tip").textContent;
  seen.wheelZooms = changes(() => send(WheelEvent, "wheel", { deltaY: -100, ctrlKey: true }), range);
  seen.doubleClickFits = changes(() => send(MouseEvent, "dblclick"), range);
  seen.keyPans = changes(() => send(KeyboardEvent, "keydown", { key: "ArrowRight" }));
  byId("zoom-all").click();
  seen.buttonResets = picture() === wholePicture && range() === wholeRange;
  seen.rowPicksOut = changes(() => all("#sites tbody tr")[0].click());
  all("#sites th")[0].click();
  seen.firstPlaceByName = all("#sites td")[0].textContent;
  document.body.dataset.seen = JSON.stringify([...new TextEncoder().encode(JSON.stringify(seen))]);
}
