// Controls. None has a state of its own: each is drawn from the page's, and changes only that.
import { onNavigate } from "evtap/address.js";
import { button, element } from "evtap/dom.js";
import { bind, go, set, setting } from "evtap/state.js";

/** @import { Child } from "evtap/dom.js" */

const EDGE = 8;

/**
 * A row of buttons of which one is pressed.
 * @template {string} Value
 * @param {[Value, string][]} options each value, and its text
 * @param {() => string} current read from the state; the first is pressed if no option has it
 * @param {(value: Value) => void} choose
 */
export function choice(options, current, choose) {
  const pressed = () => (options.find(([value]) => value === current()) ?? options[0])[0];
  return element("span", { className: "choice", role: "group" }, ...options.map(([value, text]) =>
    bind(button(text, "", () => choose(value)), (one) => {
      one.ariaPressed = String(value === pressed());
    })));
}

/**
 * A list that drops down. A choice is a step that Back undoes.
 * @param {string} name of its setting
 * @param {string} label
 * @param {[string, string][]} options each value, and its text; the first is the default
 * @param {(value: string) => void} [choose] if more must change with it
 */
export function dropDown(name, label, options, choose = (value) => go({ [name]: value })) {
  const list = element("select", { ariaLabel: label, onchange: () => choose(list.value) },
    ...options.map(([value, text]) => element("option", { value }, text)));
  return bind(list, () => {
    list.selectedIndex = Math.max(0, options.findIndex(([value]) => value === setting(name)));
  });
}

/**
 * A field for a search or a filter. Read its text with setting(name).
 * @param {string} name of its setting
 * @param {string} label also what it shows while it is empty
 */
export function searchField(name, label) {
  const field = element("input", { type: "search", placeholder: label, ariaLabel: label, oninput: () => set(name, field.value) });
  return bind(field, () => {
    if (field.value !== setting(name)) field.value = setting(name);
  });
}

/**
 * @param {Child} text
 * @param {() => boolean} isChecked read from the state
 * @param {(checked: boolean) => void} change
 */
export function checkbox(text, isChecked, change) {
  const box = element("input", { type: "checkbox", onchange: () => change(box.checked) });
  return element("label", {}, bind(box, () => {
    box.checked = isChecked();
  }), text);
}

/**
 * A menu. It stays on the screen, and closes on Escape, on Back and when the focus or a click goes
 * elsewhere. Whether it is open is no part of the state.
 * @param {string} title
 * @param {Child[]} children
 */
export function menu(title, ...children) {
  return element("details", { className: "menu" }, element("summary", {}, title), element("div", {}, ...children));
}

const openMenus = () => [.../** @type {NodeListOf<HTMLDetailsElement>} */ (document.querySelectorAll(".menu[open]"))];

/** @param {Event} [event] the menu that it happens in stays open */
function closeMenus(event) {
  for (const one of openMenus()) one.open = Boolean(event?.composedPath().includes(one));
}

function placeMenus() {
  for (const { lastElementChild: body } of openMenus()) {
    if (!(body instanceof HTMLElement)) continue;
    body.style.translate = "";
    const { left, top } = body.getBoundingClientRect();
    body.style.translate = `${Math.max(0, EDGE - left)}px`;
    body.style.maxHeight = `${innerHeight - top - EDGE}px`;
  }
}

addEventListener("toggle", placeMenus, true);
addEventListener("resize", placeMenus);
addEventListener("pointerdown", closeMenus);
addEventListener("focusin", closeMenus);
onNavigate(closeMenus);
addEventListener("keydown", (event) => {
  const [open] = event.key === "Escape" ? openMenus() : [];
  if (!open) return;
  event.preventDefault();
  closeMenus();
  open.querySelector("summary")?.focus();
}, true);
