// The keyboard, and the box that finds a class by typing.

const MATCHES_SHOWN = 8;
const NEXT_DIGIT_MS = 900;

function onKey(desk, event) {
  const { target, key } = event;
  // The session picker keeps the focus after its list has closed.
  const idlePicker = !desk.tabbed && target.matches?.("[role=combobox][aria-expanded=false]");
  if (idlePicker) target.blur();
  const typing = !idlePicker && target.matches?.("input:not([type=checkbox]), textarea, select, [contenteditable]");
  const undo = (event.ctrlKey || event.metaKey) && key.toLowerCase() === "z";
  if (typing || event.altKey || event.isComposing || ((event.ctrlKey || event.metaKey) && !undo)) return;
  // Someone who has tabbed to a control means these keys for that control.
  if (desk.tabbed && target !== document.body && (key === "Enter" || key === " ")) return;
  const act = undo ? () => desk.undo(event) : actionFor(desk, event);
  if (!act) return;
  if (act !== desk.finder.start) event.preventDefault();
  event.stopPropagation();
  if (!event.repeat) act(event);
}

function actionFor(desk, event) {
  // An AZERTY digit row, and a keypad without Num Lock, send other keys from the digits' places.
  const key = /^(?:Digit|Numpad)(\d)$/.exec(event.code)?.[1] ?? event.key;
  const { view } = desk;
  if (key === "ArrowLeft") return () => desk.undo(event);
  if (key === " ") return () => desk.setPace(desk.pace === "play" ? "pause" : "play");
  if (view.stage !== "query") return key === "ArrowDown" ? () => desk.step() : null;
  if (key === "ArrowRight") return () => desk.answer({}, event);
  const keyed = desk.asksRightWrong ? null : view.classes.find((each) => each.key === key);
  const beginsAnother = view.classes.some((each) => !each.key && each.name.startsWith(key));
  if (keyed && beginsAnother) return () => desk.finder.startWithDigit(key, keyed.name, event);
  const offered = choices(desk);
  const chosen = key === "Enter" ? offered.find((each) => each.predicted)
    : offered.find((each) => each.key === key.toUpperCase());
  if (chosen) return () => desk.answer(chosen.answer, event);
  if (desk.asksRightWrong) return null;
  if (keyed) return () => desk.answer({ label: keyed.name }, event);
  return /^\p{L}$/u.test(key) ? desk.finder.start : null;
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
  constructor(desk) {
    this.desk = desk;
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
    if (!this.desk.accepts(event)) return;
    this.input.value = digit;
    this.start();
    this.lone = setTimeout(() => this.input.value === digit && this.desk.answer({ label: name }, event), NEXT_DIGIT_MS);
  }

  reset() {
    clearTimeout(this.lone);
    this.input.value = "";
    this.input.blur();
  }

  search() {
    const typed = this.input.value.trim();
    this.found = typed ? matches(this.desk.view.classes, typed) : [];
    // A slip of the finger must not add a class, so a new one is never chosen beforehand.
    this.highlight(this.found[0]?.isNew ? -1 : 0);
  }

  highlight(index) {
    this.index = index;
    this.list.replaceChildren(...this.found.map(({ name, isNew }, at) =>
      el("div", {
        role: "option", ariaSelected: String(at === index),
        onmousedown: (event) => { event.preventDefault(); this.desk.answer({ label: name }, event); },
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
    else this.desk.answer({ label: this.found[this.index].name }, event);
  }
}
