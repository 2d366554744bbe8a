// A finder on its own, which shows the present class and sends the one that is chosen.

export default function ({ parentElement, data, setTriggerValue }) {
  const finder = (parentElement.camsFinder ??= new Finder());
  finder.names = () => data.classes;
  finder.choose = (name) => {
    finder.reset();
    if (name !== data.current) setTriggerValue("chosen", name);
  };
  finder.input.onblur = () => {
    finder.close();
    finder.input.value = ""; // left standing, it would look saved
  };
  Object.assign(finder.input, { ariaLabel: data.label, placeholder: data.current ?? data.placeholder });
  finder.node.classList.add("cams-picker");
  finder.node.dataset.chosen = data.current !== null;
  if (!finder.node.isConnected) parentElement.append(finder.node);
}
