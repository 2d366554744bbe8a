// A double click counts as one click, on every page. Its second half would land on whatever the
// first has put under the pointer: the next row's button, or a dialog that was not read.

(() => {
  if (window.camsClicks) return;
  window.camsClicks = true;

  const DOUBLE_MS = 500;
  const OWN_DOUBLE_MS = 400; // for [data-once], the components' buttons, which are clicked in quick turns
  const SAME_PLACE_PX = 12;
  const BUTTONS = ".stButton button, .stFormSubmitButton button, .stDownloadButton button, .stPopover button, [data-once]";
  const REPEATABLE = "[class*=st-key-repeatable]";

  let last = null; // the last click on a button, until the person does something else
  let ignoring = false;

  const isRunning = () => document.querySelector(".stApp")?.dataset.testScriptState !== "notRunning";
  const isNear = (event) => Math.hypot(event.clientX - last.x, event.clientY - last.y) <= SAME_PLACE_PX;
  const isSoon = (event) => event.timeStamp < last.until || (!last.answered && isRunning());

  function stop(event) {
    event.preventDefault();
    event.stopImmediatePropagation();
  }

  const on = (type, handle) => window.addEventListener(type, handle, { capture: true });

  on("pointerdown", (event) => {
    ignoring = Boolean(last) && isNear(event) && isSoon(event);
    if (!ignoring) return void (last = null);
    stop(event);
    event.target.dispatchEvent(new Event("cams-ignored", { bubbles: true }));
  });
  for (const type of ["mousedown", "pointerup", "mouseup", "dblclick"]) on(type, (event) => ignoring && stop(event));
  on("click", (event) => {
    if (ignoring && event.isTrusted) return stop(event);
    const button = event.target.closest?.(BUTTONS);
    if (!button || button.closest(REPEATABLE)) return;
    const own = "once" in button.dataset; // a component waits for its own reply
    last = { x: event.clientX, y: event.clientY, until: event.timeStamp + (own ? OWN_DOUBLE_MS : DOUBLE_MS), answered: own };
  });
  on("keydown", (event) => {
    ignoring = false;
    const presses = ["Enter", " "].includes(event.key) && event.target.closest?.(BUTTONS);
    if (!presses || event.target.closest(REPEATABLE)) last = null;
    else if (event.repeat || (last && isSoon(event))) stop(event);
  });
  on("input", () => (last = null));
  new MutationObserver(() => last && !isRunning() && (last.answered = true))
    .observe(document.body, { subtree: true, attributeFilter: ["data-test-script-state"] });
})();
