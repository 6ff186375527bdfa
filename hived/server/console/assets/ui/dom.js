// Builds elements. A string child always becomes a text node: nothing in the console parses markup.

/** h("button.primary", {onclick}, "Save"). The attributes are optional; null and false leave one, or a child, out. */
export const h = (selector, ...rest) => build("http://www.w3.org/1999/xhtml", selector, rest);
export const svg = (selector, ...rest) => build("http://www.w3.org/2000/svg", selector, rest);

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
}

function build(namespace, selector, rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElementNS(namespace, tag);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  if (classes.length) element.classList.add(...classes);
  fill(element, rest);
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    // The content security policy forbids the style attribute, but not custom properties set from a script.
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (name === "value") element.value = value;
    else element.setAttribute(name, value === true ? "" : value);
  }
  return element;
}

let ids = 0;
export const newId = () => `id-${++ids}`;
