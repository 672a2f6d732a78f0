// Shows the parts that the kernel sends, and sends it what the user asks for. It knows no game.
const KEYS = { ArrowLeft: "back", ArrowRight: "forward", ArrowUp: "up", ArrowDown: "down", Home: "first", End: "last", Escape: "main" };
const BUSY = "The kernel is busy: this board waits until it is done.";
const AWAY = "The connection to the kernel is lost: this board waits for it.";
const GONE = "This board's kernel is gone: run the cell again.";
const POLL = 300; // milliseconds
const CONTROLS = "button, select, input";

function download({ name, type, base64 }) {
  const content = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([content], { type }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

// Tell why the kernel cannot be asked, whenever that changes. Only JupyterLab says that it is gone.
function watch(model, tell) {
  const kernel = model.widget_manager?.kernel;
  let gone = false, busy = model.get("_busy"), timer;
  const report = () => {
    gone ||= kernel?.isDisposed || /restarting|dead/.test(kernel?.status);
    tell(gone ? GONE : kernel && kernel.connectionStatus !== "connected" ? AWAY : busy ? BUSY : "");
  };
  for (const signal of ["statusChanged", "connectionStatusChanged", "disposed"]) kernel?.[signal]?.connect(report);
  model.on("change:_busy", () => {
    clearTimeout(timer); // between two cells of Run All, it is still busy
    const update = () => { busy = model.get("_busy"); report(); };
    if (model.get("_busy")) update();
    else timer = setTimeout(update, 200);
  });
  report();
}

// Replace a part's content, and keep the keyboard's focus in it, or at least on the board.
function fill(part, html, board) {
  const focused = part !== document.activeElement && part.contains(document.activeElement);
  const label = document.activeElement?.getAttribute("aria-label");
  part.innerHTML = html;
  if (focused) {
    const selectors = [`[aria-label="${CSS.escape(label)}"]`, '[data-cells=""]', "[data-move], [data-cells]"];
    (selectors.map((selector) => part.querySelector(selector)).find(Boolean) ?? board).focus({ preventScroll: true });
  }
  const current = part.querySelector("span[aria-current]");
  if (current) part.scrollTop = current.offsetTop - part.clientHeight / 2;
}

// One board on the page. It returns the function that brings it up to date.
function view(model, el, trouble) {
  el.classList.add("plylab-board");
  el.tabIndex = 0;
  el.dataset.lmSuppressShortcuts = "true"; // JupyterLab then takes no key from within
  el.innerHTML = model.get("_page");
  const [box, slider, heat, notice, table] = ["textarea", "[type=range]", "[type=checkbox]", ".notice", "[data-part=reasons]"].map((s) => el.querySelector(s));
  let shown = {}, typed = false, pointed = "", moved = false;

  const draw = () => {
    const { html, ply, plies, line, aside } = model.get("_parts");
    for (const part of el.querySelectorAll("[data-part]")) {
      if (html[part.dataset.part] !== shown[part.dataset.part]) fill(part, html[part.dataset.part], el);
    }
    shown = html;
    if (!slider.matches(":active")) Object.assign(slider, { max: plies, value: ply });
    if (!typed && box.value !== line) box.value = line;
    notice.textContent = trouble();
    el.classList.toggle("waiting", Boolean(trouble()));
    // A control that is hidden or disabled would drop the focus, and the next key, to the notebook.
    const focused = el.contains(document.activeElement) && document.activeElement;
    if (focused && focused !== box && (trouble() || (!aside && focused.closest(".aside")))) el.focus({ preventScroll: true });
    el.classList.toggle("on-main", !aside);
    for (const control of el.querySelectorAll(CONTROLS)) control.disabled = Boolean(trouble());
  };
  const send = (action, on) => trouble() || model.send({ do: action, on, at: model.get("_parts").node });
  const restore = () => { typed = false; draw(); };
  const act = (target, event) => {
    const { move, cells, do: action, on } = target.dataset;
    const again = event.detail === 2 && moved; // the second half of a double click
    moved = move !== undefined;
    if (!box.value.trim() && action === "review") restore();
    if (moved || cells !== undefined) again || send(moved ? "move" : "cells", move ?? cells);
    else send(action, { load: box.value, review: typed ? box.value : null, save: [on, heat.checked] }[action] ?? on);
    if (!box.value.trim()) restore();
  };
  const drawn = (event) => event.target.closest(`:is([data-move], [data-cells], [data-do]):not(${CONTROLS})`);
  const keep = (event) => { event.preventDefault(); event.stopPropagation(); }; // from the notebook
  const point = (move) => move !== pointed && !trouble() && send("point", (pointed = move));

  // Not "click": a running search may redraw the element between the press and the release.
  el.addEventListener("mousedown", (event) => {
    if (event.button !== 0 || !drawn(event)) return;
    keep(event);
    el.focus({ preventScroll: true });
    act(drawn(event), event);
  });
  el.addEventListener("click", (event) => event.target.closest("button") && act(event.target.closest("button"), event));
  el.addEventListener("keydown", (event) => {
    event.stopPropagation();
    const plain = !(event.ctrlKey || event.metaKey || event.altKey || event.shiftKey);
    if (event.target === box) {
      if (event.key === "Escape" && typed) keep(event), restore();
      if (event.key === "Enter" && !plain) keep(event), send("load", box.value);
    } else if (!plain || event.target.matches("select")) {
      return;
    } else if (event.key in model.get("_parts").keys) {
      keep(event), send("move", model.get("_parts").keys[event.key]);
    } else if (event.key in KEYS) {
      keep(event), send("step", KEYS[event.key]);
    } else if ([" ", "Enter"].includes(event.key) && drawn(event)) {
      keep(event), act(drawn(event), event);
    }
  });
  el.addEventListener("change", ({ target }) => {
    if (target.dataset.menu) send("menu", [Number(target.dataset.menu), target.selectedIndex]);
    else if (target.matches("select")) send("move", target.value), (target.selectedIndex = 0);
  });
  // Not "mouseover", which also comes when the table appears under a pointer at rest.
  el.addEventListener("mousemove", (event) => point(event.target.closest("[data-row]")?.dataset.row ?? ""));
  table.addEventListener("mouseleave", () => point(""));
  slider.addEventListener("input", () => send("ply", slider.value));
  box.addEventListener("input", () => { typed = true; });
  model.on("msg:custom", (message) => message.do === "taken" && restore());
  model.on("change:_parts", draw);
  draw();
  return draw;
}

export default () => {
  const views = new Set();
  let trouble = "";
  return {
    initialize({ model }) {
      watch(model, (text) => {
        if (text === trouble) return;
        trouble = text;
        views.forEach((draw) => draw());
      });
      model.on("msg:custom", (message) => message.do === "save" && download(message));
      const poll = () => model.get("_parts").working && !trouble && model.send({ do: "poll" });
      const timer = model.get("_polls") && setInterval(poll, POLL);
      return () => clearInterval(timer);
    },
    render({ model, el }) {
      const draw = view(model, el, () => trouble);
      const say = (action) => trouble === GONE || model.send({ do: action });
      views.add(draw);
      say("seen");
      return () => views.delete(draw) && !views.size && say("left");
    },
  };
};
