// Keeps the settings in the page's address and the browser's history. Views use state.js.

/** These outlive Back and Forward: the reader made them, and they are no step of a search. */
const LASTING = /^(bookmarks|theme|running|runnable|gc|gc-wait|blocked|foreign|lost|series-\d)$/;

/** Browsers refuse to change the address more often than about this. */
const SAVE_INTERVAL_MS = 120;

const fromAddress = () => new URLSearchParams(location.hash.slice(1));

let params = fromAddress();
let savedAt = -Infinity;
let timer = 0;

/** Marks the steps of one visit. A link that is pasted over the address begins another. */
let visit = history.state ?? Math.random();

/** The click or key in progress, and the address before it. @type {{before: string, isStep: boolean} | null} */
let action = null;

/** @type {(() => void)[]} */
const listeners = [];

/** Brings the address up to date at once. */
export function save() {
  clearTimeout(timer);
  savedAt = performance.now();
  history.replaceState(visit, "", `#${params}`);
}

function endAction() {
  if (action?.isStep && action.before !== String(params)) {
    history.replaceState(visit, "", `#${action.before}`);
    history.pushState(visit, "", `#${params}`);
  } else if (action?.before !== String(params)) {
    const wait = savedAt + SAVE_INTERVAL_MS - performance.now();
    clearTimeout(timer);
    if (wait > 0) timer = setTimeout(save, wait);
    else save();
  }
  action = null;
}

/** @param {string} name */
export const read = (name) => params.get(name);

/**
 * @param {string} name
 * @param {string} value
 * @param {boolean} [isStep] Back undoes it, and all else that the same click or key changes
 */
export function write(name, value, isStep = false) {
  if (!action) queueMicrotask(endAction);
  action ??= { before: String(params), isStep };
  action.isStep ||= isStep;
  if (value) params.set(name, value);
  else params.delete(name);
}

/** Changes whenever a setting does, but for the scroll position. */
export const settingsKey = () => String([...params].filter(([name]) => name !== "scroll"));

/** @param {() => void} listener called after Back, Forward or a pasted link */
export function onNavigate(listener) {
  listeners.push(listener);
}

addEventListener("popstate", ({ state }) => {
  const isLasting = (/** @type {string[]} */ [name]) => state === visit && LASTING.test(name);
  params = new URLSearchParams([...[...fromAddress()].filter((one) => !isLasting(one)), ...[...params].filter(isLasting)]);
  visit = state ?? Math.random();
  save();
  listeners.forEach((listener) => listener());
});
history.replaceState(visit, "");
