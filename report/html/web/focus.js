// Keeps the keyboard's place when the part of the page that has it is made again.

const FOCUSABLE = "button, input, select, summary, a[href], [tabindex]";

/**
 * If `redraw` removes the element that has the focus, gives it to the one now in its place.
 * @param {() => void} redraw
 */
export function keepingFocus(redraw) {
  const focused = document.activeElement;
  /** @type {{parent: Element, index: number}[]} from the inside out */
  const path = [];
  for (let one = focused; one?.parentElement; one = one.parentElement) {
    path.push({ parent: one.parentElement, index: [...one.parentElement.children].indexOf(one) });
  }
  redraw();
  if (document.activeElement === focused || document.activeElement !== document.body) return;
  const kept = path.findIndex(({ parent }) => parent.isConnected);
  let place = path[kept].parent;
  for (const { index } of path.slice(0, kept + 1).reverse()) place = place.children[index] ?? place.lastElementChild ?? place;
  const heir = focused?.isConnected ? focused : place.matches(FOCUSABLE) ? place : place.querySelector(FOCUSABLE);
  if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
}
