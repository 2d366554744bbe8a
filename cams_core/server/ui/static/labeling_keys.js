// The Label page's keys.

function labelingAction(labeling, key, event) {
  if (key === "ArrowLeft") return () => labeling.undo(event);
  if (key === " ") return () => labeling.playOrPause();
  if (key === "ArrowDown") return () => labeling.step();
  if (labeling.view.stage !== "query") return null;
  if (key === "ArrowRight") return () => labeling.answer({}, event);
  const offered = choices(labeling);
  const chosen = key === "Enter" ? offered.find((each) => each.predicted)
    : offered.find((each) => !/\d/.test(key) && each.key === key.toUpperCase());
  if (chosen) return () => labeling.answer(chosen.answer, event);
  return !labeling.asksRightWrong && labeling.classActionFor(key, event);
}
