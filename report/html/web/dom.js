// Builds elements. Text only ever becomes text nodes, so nothing from a log can be markup.

/** @typedef {Node | string | null | false | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  fill(made, ...children);
  return made;
}

/**
 * @param {Element} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.flatMap((child) => (child ? [child] : [])));
}

/**
 * @param {string} text
 * @param {string} title
 * @param {() => void} onclick
 */
export function button(text, title, onclick) {
  return element("button", { type: "button", title, onclick }, text);
}

/**
 * A row of buttons of which one is pressed.
 * @template {string} Value
 * @param {[Value, string][]} options each value, and its text
 * @param {() => string} current
 * @param {(value: Value) => void} choose
 */
export function choice(options, current, choose) {
  const buttons = options.map(([value, text]) => button(text, "", () => {
    choose(value);
    refresh();
  }));
  const refresh = () => buttons.forEach((one, i) => {
    one.ariaPressed = String(options[i][0] === current());
  });
  refresh();
  return element("span", { className: "choice" }, ...buttons);
}

/**
 * @param {string} title
 * @param {Child[]} children
 */
export function panel(title, ...children) {
  return element("section", { className: "panel" }, element("h2", {}, title), ...children);
}

/**
 * Stands in for a view that the log has no data for.
 * @param {string} what such as "heap profile"
 * @param {string} flags
 */
export function missing(what, flags) {
  return element("p", { className: "missing" }, `This log has no ${what}. Run the program with `,
    element("code", {}, flags), " to fill this view.");
}

/**
 * A colour's square and its meaning.
 * @param {string} colour any CSS colour, such as "var(--gc)"
 * @param {string} text
 */
export function swatch(colour, text) {
  const square = element("i");
  square.style.background = colour;
  return element("span", { className: "swatch" }, square, text);
}

const tip = element("div", { id: "tooltip", hidden: true });

/**
 * @param {{clientX: number, clientY: number}} pointer
 * @param {Child[] | null} lines the first is the heading; null hides it
 */
export function tooltip(pointer, lines) {
  tip.hidden = !lines;
  if (!lines) return;
  fill(tip, ...lines.map((line) => line && element("div", {}, line)));
  document.body.append(tip);
  const { clientX: x, clientY: y } = pointer;
  tip.style.left = `${Math.max(0, x + tip.offsetWidth + 24 > innerWidth ? x - tip.offsetWidth - 12 : x + 12)}px`;
  tip.style.top = `${Math.max(0, Math.min(y + 12, innerHeight - tip.offsetHeight - 4))}px`;
}
