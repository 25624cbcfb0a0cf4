// Builds elements. Strings become text nodes and never markup, so a name from a profile cannot act on the page.

/** @typedef {Node | string | null | undefined | false | 0} Child */
/**
 * A function listens for the event of that name, and an object under `style` sets properties.
 * @typedef {Record<string, string | number | boolean | undefined | Record<string, string> | ((event: any) => void)>
 * } Attributes
 */

/**
 * @template {HTMLElement | SVGElement} T
 * @param {T} node
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') node.addEventListener(name, value);
    else if (typeof value === 'object') Object.entries(value).forEach((pair) => node.style.setProperty(...pair));
    else if (value !== undefined && value !== false) node.setAttribute(name, value === true ? '' : String(value));
  }
  for (const child of children.flat()) if (child) node.append(child);
  return node;
}

/**
 * @param {string} selector A tag and its classes: "td.number.dim".
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
export function element(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split('.');
  const node = document.createElement(tag);
  if (classes.length > 0) node.className = classes.join(' ');
  return fill(node, attributes, children);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
export function drawing(tag, attributes, ...children) {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {number} share From 0 to 1. */
export function cssPercent(share) {
  return `${(100 * share).toFixed(3)}%`;
}
