// Builds elements. Text only ever becomes text nodes, so nothing from a log can be markup.
import { marked } from "evtap/format.js";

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
  const isSign = !/[\p{L}\d]/u.test(text); // such as "×", which a screen reader cannot explain
  return element("button", { type: "button", title, onclick, ariaLabel: isSign ? title : null }, text);
}

/**
 * A button that leads to another place in the page.
 * @type {typeof button}
 */
export const linkButton = (text, title, onclick) => Object.assign(button(text, title, onclick), { className: "link" });

/** The header stays in the window, and hides this much of its top. */
export const headerHeight = () => document.querySelector("header")?.offsetHeight ?? 0;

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
 * @param {Child} text
 */
export function swatch(colour, text) {
  const square = element("i");
  square.style.background = colour;
  return element("span", { className: "swatch" }, square, text);
}

/**
 * A figure that is sampled, folded or partial. It gets a sign, and shows the reason when it is
 * pointed at, tapped or given the focus. A Table also lists the reasons under its rows.
 * @param {string} text the figure
 * @param {string} reason a short sentence; if it is empty, the figure is exact and gets no mark
 * @param {"≈" | "≥" | "≤"} [sign] about, at least or at most
 * @returns {Child}
 */
export function inexact(text, reason, sign = "≈") {
  return reason && text !== "-" ? element("span", { className: "inexact", title: reason, tabIndex: 0 }, marked(text, sign)) : text;
}
