// Shows the board's SVG, reports clicks on its moves, and saves the files that the kernel sends.
function render({ model, el }) {
  const draw = () => {
    const focused = el.contains(document.activeElement) && document.activeElement.getAttribute("aria-label");
    el.innerHTML = model.get("svg");
    if (!focused) return;
    (el.querySelector(`[aria-label="${CSS.escape(focused)}"]`) ?? el.querySelector('[data-cells=""]'))?.focus();
  };
  const choose = (event) => {
    const target = event.target.closest('[role="button"]');
    if (!target) return;
    event.preventDefault();
    event.stopPropagation();
    model.send({ ...target.dataset });
  };
  const save = ({ name, type }, [content]) => {
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([content], { type }));
    link.download = name;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  };
  // Not "click": a running search may redraw the board between the press and the release.
  el.addEventListener("mousedown", (event) => event.button === 0 && choose(event));
  el.addEventListener("keydown", (event) => [" ", "Enter"].includes(event.key) && choose(event));
  model.on("change:svg", draw);
  model.on("msg:custom", save);
  el.classList.add("plylab-picture");
  draw();
}

export default { render };
