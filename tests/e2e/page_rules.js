// Walks a view of the HTML report for test_page_rules.py. It knows no view: it finds the controls.
// Each check returns a list of faults.
window.rules = (() => {
  const CONTROLS = "button, input, select, summary, a[href], [tabindex]:not([tabindex='-1'])";
  const frame = () => new Promise(requestAnimationFrame);
  const all = (selector) => [...document.querySelectorAll(selector)];
  const shown = (selector) => all(selector).filter((one) => one.checkVisibility() && !one.disabled);
  const nameOf = (one) => one.ariaLabel || one.labels?.[0]?.textContent || one.textContent || one.title;
  const told = (one) => `${one.localName} "${nameOf(one).slice(0, 40)}"`;
  const isMenu = (one) => one.matches(".menu > summary");

  /** Its kind and its ancestors'. The rows of a list are of one kind, and so are a table's headings. */
  function kindOf(one) {
    const parent = one.parentElement;
    if (!parent) return "";
    const alike = [...parent.children].filter((other) => other.localName === one.localName && other.className === one.className);
    const isListed = one.matches("tr, th, li, label") || (alike.length > 4 && !one.matches("section, .panel, nav *"));
    return `${kindOf(parent)}>${one.localName}.${one.className}${isListed ? "" : alike.indexOf(one)}`;
  }

  async function settle() {
    do await frame(); while (all("[aria-busy=true]").length);
    await frame();
    (await import("evtap/address.js")).save();
  }

  async function travel(go) {
    await new Promise((done) => {
      addEventListener("popstate", done, { once: true });
      go();
    });
    await settle();
  }

  const thumbnail = new OffscreenCanvas(64, 16).getContext("2d", { willReadFrequently: true });

  function painted(canvas) {
    thumbnail.clearRect(0, 0, 64, 16);
    if (canvas.width && canvas.height) thumbnail.drawImage(canvas, 0, 0, 64, 16);
    return thumbnail.getImageData(0, 0, 64, 16).data.reduce((hash, byte) => (31 * hash + byte) | 0, 0);
  }

  /** All that the reader sees, but for what is in a closed menu or needs the focus. */
  function portrait() {
    document.activeElement.blur();
    all(".menu").forEach((menu) => Object.assign(menu, { open: false }));
    const controls = all(CONTROLS).filter((one) => one.checkVisibility() || one.closest("header .menu"));
    return [`theme ${document.documentElement.dataset.theme}`, `scrolled ${Math.round(scrollY)}`,
      ...controls.map((one) => [told(one), one.value, one.checked, one.ariaPressed, one.ariaCurrent, one.parentElement.ariaSort, one.parentElement.open].join()),
      ...shown("canvas").map((one) => `${told(one)} ${painted(one)}`),
      ...shown("main :is(h2, p, tr, li), #selection").map((one) => one.textContent)];
  }

  function difference(one, other) {
    const at = [...one, ""].findIndex((line, i) => line !== (other[i] ?? ""));
    return at < 0 ? "" : `${one[at]} became ${other[at]}`;
  }

  const key = (one, name, more) => one.dispatchEvent(new KeyboardEvent("keydown", { key: name, bubbles: true, cancelable: true, ...more }));

  async function operate(one) {
    one.focus({ preventScroll: true });
    if (one.matches("select")) one.selectedIndex = (one.selectedIndex + 1) % one.length;
    else if (one.matches("input[type=color]")) one.value = "#123456";
    else if (one.matches("input:not([type=checkbox])")) one.value = one.closest("#selection") ? "0.3s to 1.2s" : "e";
    else if (one.matches("button, input, summary, a")) return one.click();
    if ("value" in one) ["input", "change"].forEach((type) => one.dispatchEvent(new Event(type, { bubbles: true })));
    key(one, "Enter");
  }

  /** One of each kind that `selector` finds, as a function that finds it again after a redraw. */
  function finders(selector) {
    const present = () => all(selector).filter((one) => one.matches(CONTROLS) && !isMenu(one) && !one.disabled &&
      (one.closest(".menu") ?? one).checkVisibility());
    return [...new Set(present().map(kindOf))].map((kind) => async () => {
      const menu = present().find((one) => kindOf(one) === kind)?.closest(".menu");
      if (menu) await settle(menu.open = true);
      return present().find((one) => kindOf(one) === kind && one.checkVisibility());
    });
  }

  async function fillMenus() {
    for (const menu of shown("main .menu")) await settle(menu.open = true);
  }

  return {
    async portrait() {
      await settle();
      return portrait();
    },

    /** A control that kept a state of its own would still show it once the address is as before. */
    async eachControlFollowsTheAddress(selector) {
      await fillMenus();
      const [address, before] = [location.href, portrait()];
      const faults = [];
      let changes = 0;
      for (const find of finders(selector)) {
        const one = await find();
        if (!one) continue;
        const name = told(one);
        await settle(await operate(one));
        if (document.activeElement === document.body && !one.isConnected && one.matches("th *, tr")) faults.push(`${name} loses the focus`);
        if (location.href !== address) {
          changes++;
          await travel(() => location.replace(address));
        }
        const fault = difference(before, portrait());
        if (fault) return { changes, faults: [...faults, `after ${name}, ${fault}`] };
      }
      return { changes, faults };
    },

    /** Leaves as many controls changed as it can, and stays in the view. */
    async changeAll() {
      const tab = () => document.querySelector("nav [aria-current=true]").textContent;
      const start = tab();
      await fillMenus();
      for (const find of finders("main :is(th button, input, select, summary, [aria-pressed=false]), header [type=color]")) {
        const [one, address] = [await find(), location.href];
        if (one) await settle(await operate(one));
        if (tab() !== start) await travel(() => location.replace(address));
      }
      document.activeElement.blur();
      await settle(scrollTo(0, 90));
      return portrait();
    },

    /** Gives the first control the focus, notes where it goes, and returns how many others there are. */
    watchFocus() {
      const [first, ...rest] = shown(CONTROLS);
      first.focus();
      this.unreached = new Set(rest);
      this.faults = [
        ...shown("main *").filter((one) => (one.onclick || one.localName === "canvas") && !one.closest(`${CONTROLS}, [role=option]`))
          .map((one) => `${told(one)} cannot take the focus`),
        ...shown(CONTROLS).filter((one) => !/[\p{L}\d]/u.test(nameOf(one))).map((one) => `${one.outerHTML.slice(0, 90)} has no name`)];
      addEventListener("focusin", ({ target }) => {
        this.unreached.delete(target);
        const isSeen = getComputedStyle(target).outlineStyle !== "none" && target.checkVisibility({ opacityProperty: true });
        if (!isSeen) this.faults.push(`${told(target)} does not show the focus`);
      });
      return this.unreached.size;
    },

    focusFaults() {
      return [...this.faults, ...[...this.unreached].filter((one) => one.isConnected).map((one) => `Tab does not reach ${told(one)}`)];
    },

    async eachChartReadsByKeyboard() {
      const faults = [];
      for (const chart of shown("[role=application]")) {
        const read = new Set();
        chart.focus();
        for (const name of ["Home", "ArrowRight", "ArrowDown", "ArrowRight"]) {
          key(chart, name);
          await frame();
          read.add(document.querySelector("#tooltip:not([hidden])")?.textContent);
        }
        read.delete(undefined);
        if (read.size < 2) faults.push(`${told(chart)} reads only ${[...read]}`);
      }
      return faults;
    },

    async layoutFaults() {
      const faults = [];
      const width = document.documentElement.clientWidth;
      const scrolls = (one) => one && (/auto|scroll/.test(getComputedStyle(one).overflowX) || scrolls(one.parentElement));
      const hasText = (one) => [...one.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim());
      const check = (selector) => shown(selector).filter((one) => one.matches(`${CONTROLS}, .menu > div`) || hasText(one)).forEach((one) => {
        const { left, right } = one.getBoundingClientRect();
        if ((left < -0.5 || right > width + 0.5) && !scrolls(one.parentElement)) faults.push(`${told(one)} is off the screen`);
        if (right - left < 3 && !one.matches("option")) faults.push(`${told(one)} has no width`);
      });
      all("main *").forEach((one) => one.style.setProperty("content-visibility", "visible"));
      check("body *");
      if (document.documentElement.scrollWidth > width) faults.push("the page scrolls sideways");
      for (const menu of shown(".menu")) {
        menu.scrollIntoView({ block: "nearest" });
        await settle(menu.open = true);
        check(".menu[open] *");
        if (menu.lastElementChild.getBoundingClientRect().bottom > innerHeight) faults.push(`${told(menu)} is too tall`);
        menu.open = false;
      }
      return faults;
    },

    /** The texts that a chart writes when it is drawn again. */
    async written(label) {
      const context = document.querySelector(`canvas[aria-label="${label}"]`).getContext("2d");
      const texts = [];
      context.fillText = (text) => texts.push(text);
      dispatchEvent(new Event("resize"));
      await settle();
      delete context.fillText;
      return texts;
    },
  };
})();
