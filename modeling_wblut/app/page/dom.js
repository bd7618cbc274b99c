// Small helpers for the widgets. Text only ever goes in as text.

export const $ = (selector, root = document) => root.querySelector(selector);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Set only what differs, so that nothing is loaded, read aloud or laid out again for nothing. */
export function update(target, properties) {
  for (const [name, value] of Object.entries(properties)) if (target[name] !== value) target[name] = value;
}

export function saveAs(address, name) {
  element("a", { href: address, download: name }).click();
}
