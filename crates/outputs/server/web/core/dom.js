// Building and updating elements. Text from devices and users only ever becomes text nodes.

/** @typedef {Node | string | number | null | undefined | false} Leaf */
/** @typedef {Leaf | Leaf[] | (Leaf | Leaf[])[]} Child */
/** @typedef {(event: any) => void} Handler */
/** @typedef {Record<string, string | number | boolean | null | undefined | Handler>} Attributes */

const SVG = "http://www.w3.org/2000/svg";

/** @type {WeakMap<Element, string[]>} The names of each element's handlers. */
const handlerNames = new WeakMap();

/** @type {WeakSet<Node>} */
const widgets = new WeakSet();

/**
 * An HTML element. An attribute whose value is a function is a handler, such as `onclick`.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function html(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  fill(element, attributes, children);
  return element;
}

/**
 * An SVG element.
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {...Child} children
 * @returns {SVGElementTagNameMap[Tag]}
 */
export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS(SVG, tag);
  fill(element, attributes, children);
  return element;
}

/**
 * Marks an element that has state of its own, such as a chart, so that `update` never looks inside.
 * @template {Element} Widget
 * @param {Widget} element
 * @returns {Widget}
 */
export function widget(element) {
  widgets.add(element);
  return element;
}

/**
 * Gives `parent` these children by changing only what differs, so that focus and selection survive.
 * A widget must be a direct child, since putting it into a new element would take it off the page.
 * @param {Element} parent
 * @param {...Child} children
 */
export function update(parent, ...children) {
  updateChildren(parent, nodesOf(children));
}

/**
 * @param {Element} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  const names = [];

  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      Reflect.set(element, name, value);
      names.push(name);
    } else if (value === true) {
      element.setAttribute(name, "");
    } else if (value !== false && value !== null && value !== undefined) {
      element.setAttribute(name, String(value));
    }
  }

  if (names.length > 0) {
    handlerNames.set(element, names);
  }
  element.append(...nodesOf(children));
}

/**
 * @param {Child[]} children
 * @returns {Node[]}
 */
function nodesOf(children) {
  const nodes = [];

  for (const child of children.flat(2)) {
    if (child instanceof Node) {
      nodes.push(child);
    } else if (typeof child === "string" || typeof child === "number") {
      nodes.push(document.createTextNode(String(child)));
    }
  }

  return nodes;
}

/**
 * @param {Element} parent
 * @param {Node[]} wanted
 */
function updateChildren(parent, wanted) {
  const wantedKeys = new Set(wanted.map(keyOf));
  for (const child of [...parent.childNodes]) {
    const key = keyOf(child);
    if (key !== null && !wantedKeys.has(key)) {
      child.remove();
    }
  }

  let current = parent.firstChild;
  for (const node of wanted) {
    const key = keyOf(node);

    // What has no key gives way to what has one, so that the latter need not be moved.
    while (key !== null && current !== null && keyOf(current) === null) {
      const stale = current;
      current = current.nextSibling;
      stale.remove();
    }

    if (current !== null && keyOf(current) === key && current.nodeName === node.nodeName) {
      updateNode(current, node);
      current = current.nextSibling;
    } else {
      parent.insertBefore(node, current);
    }
  }

  while (current !== null) {
    const stale = current;
    current = current.nextSibling;
    stale.remove();
  }
}

/**
 * What tells a node from its siblings: itself for a widget, or else its `data-key`.
 * @param {Node} node
 * @returns {Node | string | null}
 */
function keyOf(node) {
  if (widgets.has(node)) {
    return node;
  }
  return node instanceof Element ? node.getAttribute("data-key") : null;
}

/**
 * @param {Node} current
 * @param {Node} wanted
 */
function updateNode(current, wanted) {
  if (current === wanted) {
    return;
  }

  if (current instanceof Element && wanted instanceof Element) {
    updateAttributes(current, wanted);
    updateChildren(current, [...wanted.childNodes]);
  } else if (current.nodeValue !== wanted.nodeValue) {
    current.nodeValue = wanted.nodeValue;
  }
}

/**
 * @param {Element} current
 * @param {Element} wanted
 */
function updateAttributes(current, wanted) {
  for (const name of current.getAttributeNames()) {
    // It is the reader who opens a <details>.
    if (name !== "open" && !wanted.hasAttribute(name)) {
      current.removeAttribute(name);
    }
  }

  for (const { name, value } of wanted.attributes) {
    if (name !== "open" && current.getAttribute(name) !== value) {
      current.setAttribute(name, value);
    }
  }

  const names = handlerNames.get(wanted) ?? [];
  for (const name of [...(handlerNames.get(current) ?? []), ...names]) {
    Reflect.set(current, name, Reflect.get(wanted, name));
  }
  handlerNames.set(current, names);
}
