// Moving through the worklist by keyboard.
import { isTyping } from "../lit.js";

const STEPS = { j: 1, ArrowDown: 1, k: -1, ArrowUp: -1 };

document.addEventListener("keydown", (event) => {
  const leavingSearch = event.target.type === "search" && event.key === "ArrowDown";
  if (!(event.key in STEPS) || event.ctrlKey || event.metaKey || (isTyping(event) && !leavingSearch)) return;
  event.preventDefault();
  const links = [...document.querySelectorAll(".worklist tbody th a")];
  links[Math.max(links.indexOf(document.activeElement) + STEPS[event.key], 0)]?.focus();
});
