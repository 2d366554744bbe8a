// The labeling page's keys.

const NEXT_DIGIT_MS = 900;

function onKey(labeling, event) {
  const { target, key } = event;
  // The session picker keeps the focus after its list has closed.
  const idlePicker = !labeling.tabbed && target.matches?.("[role=combobox][aria-expanded=false]");
  if (idlePicker) target.blur();
  const typing = !idlePicker && target.matches?.("input:not([type=checkbox]), textarea, select, [contenteditable]");
  const undo = (event.ctrlKey || event.metaKey) && key.toLowerCase() === "z";
  if (typing || event.altKey || event.isComposing || ((event.ctrlKey || event.metaKey) && !undo)) return;
  // Someone who has tabbed to a control means these keys for that control.
  if (labeling.tabbed && target !== document.body && (key === "Enter" || key === " ")) return;
  const act = undo ? () => labeling.undo(event) : actionFor(labeling, event);
  if (!act) return;
  if (act !== labeling.finder.start) event.preventDefault();
  event.stopPropagation();
  if (!event.repeat) act(event);
}

function actionFor(labeling, event) {
  // An AZERTY digit row, and a keypad without Num Lock, send other keys from the digits' places.
  const key = /^(?:Digit|Numpad)(\d)$/.exec(event.code)?.[1] ?? event.key;
  const { view } = labeling;
  if (key === "ArrowLeft") return () => labeling.undo(event);
  if (key === " ") return () => labeling.playOrPause();
  if (key === "ArrowDown") return () => labeling.step();
  if (view.stage !== "query") return null;
  if (key === "ArrowRight") return () => labeling.answer({}, event);
  const keyed = labeling.asksRightWrong ? null : view.classes.find((each) => each.key === key);
  const beginsAnother = view.classes.some((each) => !each.key && each.name.startsWith(key));
  if (keyed && beginsAnother) return () => startWithDigit(labeling, key, keyed.name, event);
  const offered = choices(labeling);
  const chosen = key === "Enter" ? offered.find((each) => each.predicted)
    : offered.find((each) => each.key === key.toUpperCase());
  if (chosen) return () => labeling.answer(chosen.answer, event);
  if (labeling.asksRightWrong) return null;
  if (key === "/") return () => labeling.finder.start();
  if (keyed) return () => labeling.answer({ label: keyed.name }, event);
  return /^\p{L}$/u.test(key) ? labeling.finder.start : null;
}

/** "4" is a class's key, but may also begin "42". It answers if nothing follows it. */
function startWithDigit(labeling, digit, name, event) {
  if (!labeling.accepts(event)) return;
  const { finder } = labeling;
  finder.input.value = digit;
  finder.start();
  finder.timer = setTimeout(() => finder.input.value === digit && labeling.answer({ label: name }, event), NEXT_DIGIT_MS);
}
