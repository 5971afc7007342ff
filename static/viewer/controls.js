// The toolbar and keys that the viewer and the correction page share.

import { isTyping } from "../lit.js";

export const byId = (id) => document.getElementById(id);
export const isOn = (id) => byId(id)?.ariaPressed === "true";
export const chosen = (id) => byId(id).querySelector("[aria-pressed=true]").value;

/** Buttons of which exactly one is pressed. */
export function onChoice(id, handle) {
  byId(id).addEventListener("click", ({ target }) => {
    const pressed = target.closest("button");
    if (!pressed) return;
    for (const button of byId(id).querySelectorAll("button")) button.ariaPressed = button === pressed;
    handle(pressed.value);
  });
}

export function onToggle(id, handle) {
  byId(id)?.addEventListener("click", () => {
    byId(id).ariaPressed = !isOn(id);
    handle(isOn(id));
  });
}

/** For keys that have no button. `keys` maps a key, or "Ctrl+" and a key, to what it does. */
export function onKeys(keys) {
  document.addEventListener("keydown", (event) => {
    if (isTyping(event) || event.altKey || document.querySelector("dialog[open]")) return;
    if (event.key.startsWith("Arrow") && event.target.matches("input")) return;
    if (event.key === " " && event.target.matches("input, summary, button")) return;
    const action = keys[event.ctrlKey || event.metaKey ? `Ctrl+${event.key.toLowerCase()}` : event.key];
    if (!action) return;
    event.preventDefault();
    action(event);
  });
}

/** Returns the function that draws a pane's labels as the toolbar asks. */
export function connectViewControls(box) {
  let peeking = false;
  const peek = (on) => {
    peeking = on;
    box.redraw();
  };
  const whenLoaded = (action) => () => box.view && action();
  const scroll = (slices) => whenLoaded(() => box.scroll(box.hover?.plane ?? box.panes[0].plane, slices));
  const zoom = (factor) => whenLoaded(() => box.zoomBy(factor));

  onChoice("labels-look", () => box.redraw());
  onToggle("crosshair", (on) => {
    box.crosshair = on;
    box.redraw();
  });
  for (const structure of box.structures) {
    onToggle(`show-${structure.name}`, (on) => {
      structure.hidden = !on;
      box.redraw();
    });
  }
  byId("zoom-in").addEventListener("click", zoom(1.4));
  byId("zoom-out").addEventListener("click", zoom(1 / 1.4));
  byId("reset").addEventListener("click", whenLoaded(() => box.reset()));
  onKeys({
    ArrowUp: scroll(1),
    ArrowDown: scroll(-1),
    PageUp: scroll(5),
    PageDown: scroll(-5),
    "=": zoom(1.4),
    " ": () => peek(true),
  });
  document.addEventListener("keyup", ({ key }) => key === " " && peek(false));
  // A clicked button that kept the focus would be pressed again by Space.
  document.querySelector(".room").addEventListener("click", ({ target, detail }) => {
    if (detail) target.closest("button[aria-pressed], .tools button")?.blur();
  });
  addEventListener("blur", () => peek(false));

  return (painter, pane, { fill = chosen("labels-look") === "fill" } = {}) => {
    if (peeking || chosen("labels-look") === "none" || !pane.labels) return;
    painter.structures(pane.labels, box.structures.filter(({ hidden }) => !hidden), { fill });
  };
}
