// Builds elements. Users' text only ever becomes a text node.

function el(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

const box = (className, ...children) => el("div", { className }, ...children);
const span = (className, text) => el("span", { className, title: text, dir: "auto" }, text);
const count = (number) => number.toLocaleString("en-US");

/** Has clicks.js count a double click on that element as one. */
function once(node) {
  node.dataset.once = "";
  return node;
}
