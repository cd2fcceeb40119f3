// Keeps the scroll position in the address, and goes back to it after Back, a reload or a link.
import { onNavigate, read, write } from "evtap/address.js";

/** Whether the address, and not the reader, says where the page should be. */
let isRestoring = true;

/** A view may need some frames to reach its height. Until then, the page scrolls as far as it can. */
let reached = 0;

function restore() {
  if (!isRestoring) return;
  scrollTo(0, Number(read("scroll")));
  reached = scrollY;
}

function follow() {
  isRestoring = false;
  write("scroll", String(Math.round(scrollY) || ""));
}

/** @param {HTMLElement} main holds the views */
export function keepScroll(main) {
  history.scrollRestoration = "manual";
  new ResizeObserver(restore).observe(main);
  addEventListener("scroll", () => (isRestoring && scrollY === reached) || follow());
  for (const type of ["pointerdown", "keydown", "click"]) addEventListener(type, follow, true);
  onNavigate(() => {
    [isRestoring, reached] = [true, scrollY];
    requestAnimationFrame(restore);
  });
}
