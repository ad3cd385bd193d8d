// Making elements. Text is only ever set as text, so that a zone's name cannot become markup.

export const $ = (id) => document.getElementById(id);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS($("plan").namespaceURI, tag), attributes, children);

// An SVG path through the points, which is broken wherever one is null.
export function through(points, closed = false) {
  const steps = points.map((point, i) => (point ? (points[i - 1] ? "L" : "M") + point.map((v) => v.toFixed(1)) : ""));
  return steps.join("") + (closed && points.length ? "Z" : "");
}

// A file's name keeps its case.
export const capitalised = (text) => (/^[^:]*\.\w+:/.test(text) ? text : text.charAt(0).toUpperCase() + text.slice(1));

// Rewriting the same text would make a screen reader say it again, and undo a selection.
export function say(element, text) {
  if (element.textContent !== String(text)) element.textContent = text;
}

export function notice(id, text) {
  $(id).hidden = !text;
  say($(id).querySelector("span"), text ?? "");
}
