// Shows the chosen view under the header. A view is made when it is first chosen.
import { element } from "evtap/dom.js";
import { currentView, header } from "evtap/header.js";
import { keepScroll } from "evtap/scroll.js";
import { changed, onChange } from "evtap/state.js";

/** @type {Map<string, HTMLElement>} */
const shown = new Map();
const main = element("main");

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
  });
}

onChange(showCurrent);
document.body.append(header(), main);
keepScroll(main);
changed();
