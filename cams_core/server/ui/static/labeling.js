// The labeling page's state, and the rule that an answer only ever goes to an item that was seen.

const DEAF_MS = 200; // no one reads an item faster, so an earlier press was meant for the last one
const SLOW_MS = 1500;
const NO_REPLY_MS = 8000;
const POLL_MS = 1500;

const isConnected = () => document.querySelector(".stApp")?.dataset.testConnectionState === "CONNECTED";

class LabelingTab {
  constructor() {
    this.pace = "straight"; // or "play", or "pause"
    this.speed = 2;
    this.autoplay = false;
    this.finder = new Finder(() => this.view.classes.map((each) => each.name), (label, event) => this.answer({ label }, event));
    this.parts = Object.fromEntries(
      ["toolbar", "round", "choices", "why", "aside", "moves", "notice"].map((name) => [name, box(`cams-part-${name}`)]));
    const { toolbar, round, choices, why, aside, moves, notice } = this.parts;
    notice.role = "status";
    this.footer = box("cams-footer", this.finder.node, moves, notice);
    this.node = box("cams-labeling", toolbar, box("cams-panels", box("cams-main", round, choices, this.footer), why, aside));
    this.node.addEventListener("click", (event) => {
      if (event.detail) event.target.closest("button")?.blur();
    });
    this.node.addEventListener("cams-ignored", () => this.say({ kind: "ignored", text: "A double click counts once." }));
    this.listen();
  }

  listen() {
    window.camsListeners?.abort(); // Streamlit does not always clean up after a component
    const { signal } = (window.camsListeners = new AbortController());
    window.addEventListener("pointerdown", () => (this.tabbed = false), { signal, capture: true });
    window.addEventListener("keydown", (event) => {
      if (event.key === "Tab") this.tabbed = true;
      else if (this.node.isConnected && !document.querySelector("[role=dialog]")) onKey(this, event);
    }, { signal, capture: true });
  }

  get asksRightWrong() {
    return this.view.stage === "query" && this.view.query.rightWrong && this.view.card.model !== null;
  }

  get hidesPrediction() {
    return (this.blind || this.view.blind) && !this.asksRightWrong;
  }

  show(view) {
    const before = this.view;
    // A redraw with nothing new would lose a click that is under way.
    if (JSON.stringify(view) === JSON.stringify(before)) return;
    this.view = view;
    this.blind ??= view.blind;
    if (view.target && !before?.target) this.pace = "straight"; // a target has no stream to watch
    if (before?.labeling !== view.labeling) {
      if (before?.status.name !== view.status.name) this.autoplay = false;
      this.pending = null;
      document.activeElement?.blur(); // the session picker would keep the keys
      // After a lost connection, Streamlit starts the page anew only if its last run was a fragment's.
      this.trigger("action", { kind: "hello" });
    }
    if (view.done === this.pending) this.pending = null;
    if (view.stage === "finished" || view.notice?.kind === "error") this.autoplay = false;
    const showing = JSON.stringify([view.status.name, view.stage, view.query, view.card?.round, view.summary]);
    const isNew = showing !== this.showing;
    this.showing = showing;
    this.draw(isNew);
    if (isNew) this.arm(showing);
    if (!this.pending) this.say(view.notice);
    if (this.blind !== view.blind) this.send({ kind: "blind" });
    this.schedule();
  }

  /** Starts the clock once the item, with its picture, has been painted. */
  async arm(showing) {
    this.seenAt = Infinity;
    delete this.node.dataset.ready;
    this.finder.reset();
    const picture = this.parts.round.querySelector("img");
    if (picture) await picture.decode().catch(() => {});
    requestAnimationFrame(() => {
      if (showing !== this.showing) return;
      this.seenAt = performance.now();
      setTimeout(() => showing === this.showing && (this.node.dataset.ready = ""), DEAF_MS);
    });
  }

  draw(newItem) {
    const { view, parts } = this;
    const fill = (part, children) => part.replaceChildren(...children.flat().filter(Boolean));
    Object.assign(this.node.dataset, { stage: view.stage, round: view.card?.round ?? "" });
    if (newItem) fill(parts.round, view.card ? [heading(view), item(view.card)] : []);
    if (!view.card && (newItem || view.stage === "waiting")) fill(parts.round, [box("cams-ending", ending(this))]);
    fill(parts.choices, view.card ? [verdict(this), box("cams-answers", answers(this)), otherKeys(this)] : []);
    fill(parts.why, why(this));
    fill(parts.aside, aside(this));
    fill(parts.moves, moves(this));
    this.finder.node.hidden = view.stage !== "query" || this.asksRightWrong;
    this.finder.input.placeholder = `Type to find or add a class (${count(view.classes.length)})`;
    // While items stream by, a control that is replaced under the mouse would lose the click.
    const [progress, controls] = toolbar(this);
    const settings = JSON.stringify([this.pace, this.autoplay, this.blind, view.canAutoplay, !view.target, view.status.live]);
    if (settings === this.settings) parts.toolbar.firstChild.replaceWith(progress);
    else fill(parts.toolbar, [progress, controls]);
    this.settings = settings;
    if (newItem && view.card?.text) fitText(parts.round.querySelector(".cams-words"));
  }

  say(notice) {
    Object.assign(this.parts.notice, { textContent: notice?.text ?? "", title: notice?.text ?? "" });
    this.parts.notice.dataset.kind = notice?.kind ?? "";
  }

  /** `event.timeStamp` is when the key went down, however busy the page was. */
  accepts(event) {
    if (!isConnected()) this.say({ kind: "error", text: "The app cannot be reached, so that press was not saved." });
    else if (this.pending && event.timeStamp > this.sentAt + SLOW_MS) {
      this.say({ kind: "error", text: "The app has not replied to the press before, so this one was not saved." });
    } else if (this.pending || event.timeStamp < this.seenAt + DEAF_MS) {
      this.say({ kind: "ignored", text: "That press came before the item was seen, so it was ignored." });
    } else return true;
    return false;
  }

  answer(answer, event) {
    if (this.view.stage !== "query" || !this.accepts(event)) return;
    const { id, opening } = this.view.query;
    const offered = this.view.classes.some((each) => each.name === answer.label);
    this.send({ kind: "answer", id, opening, offered, ...answer });
  }

  undo(event) {
    if (!this.view.undo || ((this.view.stage === "query" || !isConnected()) && !this.accepts(event))) return;
    this.autoplay = false;
    if (this.pending?.startsWith("advance")) this.pending = null; // it may overtake a step or a poll
    this.send({ kind: "undo", undo: this.view.undo.id });
  }

  send(action) {
    if (this.pending) return;
    clearTimeout(this.timer);
    this.pending = `${action.kind}-${Math.random()}`;
    this.sentAt = performance.now();
    this.trigger("action", { ...action, nonce: this.pending, blind: this.blind, stepping: this.pace !== "straight" });
    this.schedule();
  }

  schedule() {
    clearTimeout(this.timer);
    const later = (wait, act) => (this.timer = setTimeout(() => this.node.isConnected && act(), wait));
    const { stage, query } = this.view;
    const advance = () => this.send({ kind: "advance" });
    if (this.pending) later(NO_REPLY_MS, () => this.giveUp());
    else if (stage === "waiting") later(POLL_MS, advance);
    else if (this.pace === "pause") return;
    else if (stage === "passing") later(this.pace === "play" ? 1000 / this.speed : 0, advance);
    else if (stage === "query" && this.autoplay) later(1000 / this.speed, () => this.send({ kind: "autoplay", ...query }));
  }

  /** A server that is up and silent has lost this page. A reload resumes at the open query. */
  async giveUp() {
    const waitingFor = this.pending;
    this.say({ kind: "error", text: "The app has not replied, so your last press may not be saved." });
    const isUp = await fetch("/_stcore/health").then((reply) => reply.ok, () => false);
    if (this.pending !== waitingFor) return;
    if (isUp && this.warned === waitingFor) location.reload();
    this.warned = waitingFor;
    this.schedule();
  }

  step() {
    this.setPace("pause");
    if (this.view.stage === "passing") this.send({ kind: "advance" });
    else if (this.autoplay && this.view.query) this.send({ kind: "autoplay", ...this.view.query });
    else if (this.view.query) this.say({ kind: "ignored", text: "Answer or skip this query, and Step goes on from there." });
  }

  playOrPause() {
    const isMoving = this.pace === "play" || (this.pace === "straight" && this.autoplay);
    if (isMoving) this.resumed = this.pace;
    this.setPace(isMoving ? "pause" : (this.autoplay && this.resumed) || "play");
  }

  setPace(pace) {
    this.pace = pace;
    this.refresh();
  }

  setSpeed(speed) {
    this.speed = speed;
    document.activeElement.blur();
    this.refresh();
  }

  setAutoplay(on) {
    this.autoplay = on;
    this.refresh();
  }

  /** The server reads the cookie, so that even a new page's first item comes with no prediction. */
  setBlind(on) {
    this.blind = on;
    document.cookie = `cams_blind=${on ? "on" : "off"}; path=/; max-age=31536000; samesite=lax`;
    this.send({ kind: "blind" });
    this.refresh();
  }

  refresh() {
    this.draw(false);
    this.schedule();
  }
}

export default function ({ parentElement, data, setTriggerValue }) {
  const labeling = (parentElement.camsLabelingTab ??= new LabelingTab());
  if (!labeling.node.isConnected) parentElement.append(labeling.node);
  labeling.trigger = setTriggerValue;
  labeling.show(data);
}
