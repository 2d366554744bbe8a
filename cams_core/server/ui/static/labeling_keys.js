// The keyboard, and the box that finds a class by typing.

const MATCHES_SHOWN = 8;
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
  if (key === " ") return () => labeling.setPace(labeling.pace === "play" ? "pause" : "play");
  if (view.stage !== "query") return key === "ArrowDown" ? () => labeling.step() : null;
  if (key === "ArrowRight") return () => labeling.answer({}, event);
  const keyed = labeling.asksRightWrong ? null : view.classes.find((each) => each.key === key);
  const beginsAnother = view.classes.some((each) => !each.key && each.name.startsWith(key));
  if (keyed && beginsAnother) return () => labeling.finder.startWithDigit(key, keyed.name, event);
  const offered = choices(labeling);
  const chosen = key === "Enter" ? offered.find((each) => each.predicted)
    : offered.find((each) => each.key === key.toUpperCase());
  if (chosen) return () => labeling.answer(chosen.answer, event);
  if (labeling.asksRightWrong) return null;
  if (keyed) return () => labeling.answer({ label: keyed.name }, event);
  return /^\p{L}$/u.test(key) ? labeling.finder.start : null;
}

const folded = (text) => text.toLowerCase().replace(/[\s_-]+/g, " ").trim();

/** Exact first, then those that start so, then those that hold every word. Last, a new class. */
function matches(classes, typed) {
  const wanted = folded(typed);
  const words = wanted.split(" ");
  const rank = (name) => (name === typed ? 0 : folded(name) === wanted ? 1 : folded(name).startsWith(wanted) ? 2 : 3);
  const found = classes.map((each) => each.name)
    .filter((name) => words.every((word) => folded(name).includes(word)))
    .sort((one, other) => rank(one) - rank(other))
    .slice(0, MATCHES_SHOWN).map((name) => ({ name }));
  const exists = classes.some((each) => each.name.toLowerCase() === typed.toLowerCase());
  return exists ? found : [...found, { name: typed, isNew: true }];
}

class Finder {
  constructor(labeling) {
    this.labeling = labeling;
    this.input = el("input", {
      type: "text", autocomplete: "off", spellcheck: false, ariaLabel: "Find or add a class",
      oninput: () => this.search(), onkeydown: (event) => this.onKey(event),
      onblur: () => this.list.replaceChildren(), onfocus: () => this.search(),
    });
    this.list = el("div", { className: "cams-matches", role: "listbox" });
    this.node = box("cams-finder", this.input, this.list);
    this.start = () => this.input.focus();
    this.found = [];
  }

  /** "4" is a class's key, but may also begin "42". It answers if nothing follows it. */
  startWithDigit(digit, name, event) {
    if (!this.labeling.accepts(event)) return;
    this.input.value = digit;
    this.start();
    this.lone = setTimeout(() => this.input.value === digit && this.labeling.answer({ label: name }, event), NEXT_DIGIT_MS);
  }

  reset() {
    clearTimeout(this.lone);
    this.input.value = "";
    this.input.blur();
  }

  search() {
    const typed = this.input.value.trim();
    this.found = typed ? matches(this.labeling.view.classes, typed) : [];
    // A slip of the finger must not add a class, so a new one is never chosen beforehand.
    this.highlight(this.found[0]?.isNew ? -1 : 0);
  }

  highlight(index) {
    this.index = index;
    this.list.replaceChildren(...this.found.map(({ name, isNew }, at) =>
      el("div", {
        role: "option", ariaSelected: String(at === index),
        onmousedown: (event) => { event.preventDefault(); this.labeling.answer({ label: name }, event); },
      }, isNew ? `Add “${name}” as a new class` : name)));
  }

  onKey(event) {
    const { key } = event;
    if (event.repeat && /^\d$/.test(key)) return event.preventDefault();
    clearTimeout(this.lone);
    if (event.isComposing || !["Enter", "Escape", "ArrowDown", "ArrowUp"].includes(key)) return;
    event.preventDefault();
    const size = this.found.length;
    if (key === "Escape" || !size) this.reset();
    else if (key !== "Enter") this.highlight((this.index + (key === "ArrowDown" ? 1 : size - 1)) % size);
    else if (event.repeat) return;
    else if (this.index < 0) this.highlight(0);
    else this.labeling.answer({ label: this.found[this.index].name }, event);
  }
}
