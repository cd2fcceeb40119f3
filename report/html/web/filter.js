// Every search and filter matches in one way: as plain text or as a regular expression, in any case.
import { searchField } from "evtap/controls.js";
import { button, element } from "evtap/dom.js";
import { bind, go, setting } from "evtap/state.js";

/** @param {string} name of the field's setting, here and below */
const isRegex = (name) => setting(`${name}-regex`) === "on";

/**
 * Changes whenever matcher() would.
 * @param {string} name
 */
export const filterKey = (name) => `${isRegex(name)} ${setting(name)}`;

/**
 * Empty text matches everything. A bad expression matches nothing, and `fault` says what is wrong with it.
 * @param {string} name
 * @param {string} [sought] if it is only a part of the field's text
 * @returns {{matches: (text: string) => boolean, fault: string}}
 */
export function matcher(name, sought = setting(name)) {
  if (!isRegex(name)) {
    const lower = sought.trim().toLowerCase();
    return { matches: (text) => !lower || text.toLowerCase().includes(lower), fault: "" };
  }
  try {
    const pattern = new RegExp(sought, "i");
    return { matches: (text) => pattern.test(text), fault: "" };
  } catch (error) {
    return { matches: () => false, fault: `Not a regular expression: ${String(error).split(": ").at(-1)?.toLowerCase()}` };
  }
}

/**
 * @param {string} name
 * @param {Record<string, string>} [others] settings that change with it
 */
export function regexButton(name, others) {
  const toggle = () => go({ [`${name}-regex`]: isRegex(name) ? "" : "on", ...others });
  return bind(button(".*", "Match a regular expression", toggle), (one) => {
    one.ariaPressed = String(isRegex(name));
  });
}

/**
 * A field with its button for regular expressions, and what is wrong with the one that it has.
 * @param {string} name
 * @param {string} label
 */
export function filterField(name, label) {
  const fault = bind(element("span", { className: "failed", role: "status" }), (one) => {
    const text = matcher(name).fault;
    if (one.textContent !== text) one.textContent = text;
  });
  return element("span", { className: "filter" }, searchField(name, label), regexButton(name), fault);
}
