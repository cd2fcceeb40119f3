// Shows the chosen view under the header. A view is made when it is first chosen.
import { onNavigate, read, write } from "evtap/address.js";
import { element } from "evtap/dom.js";
import { currentView, header } from "evtap/header.js";
import { changed, onChange } from "evtap/state.js";

/** @type {Map<string, HTMLElement>} */
const shown = new Map();
const main = element("main");
let restoring = true;

async function showCurrent() {
  const view = currentView();
  shown.forEach((holder, id) => {
    holder.hidden = id !== view?.id;
  });
  if (!view || shown.has(view.id)) return;
  const holder = element("div", { id: view.id, ariaBusy: "true" });
  shown.set(view.id, holder);
  main.append(holder);
  const module = /** @type {{create: () => HTMLElement}} */ (await import(view.module));
  holder.append(module.create());
  changed();
  requestAnimationFrame(() => {
    holder.ariaBusy = "false";
    restoreScroll();
  });
}

/** Runs after a redraw, as the view must have its height first. */
function restoreScroll() {
  if (!restoring || main.querySelector("[aria-busy=true]")) return;
  restoring = false;
  scrollTo(0, Number(read("scroll")));
}

history.scrollRestoration = "manual";
addEventListener("scroll", () => restoring || write("scroll", String(Math.round(scrollY) || "")));
onNavigate(() => {
  restoring = true;
  requestAnimationFrame(restoreScroll);
});
onChange(showCurrent);
document.body.append(header(), main);
changed();
