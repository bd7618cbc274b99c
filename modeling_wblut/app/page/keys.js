// The keyboard. One table makes both the shortcuts and their help.

import { $, element } from "./dom.js";
import { columnCount } from "./strip.js";

const MIREDS_A_PRESS = 10;

export function keys(shoot) {
  const press = (selector) => () => $(selector).closest("[hidden]") || $(selector).click();
  const pressForAll = (selector) => () => press(shoot.selected.size ? `${selector}-selected` : selector)();
  const row = () => (shoot.view === "grid" ? columnCount() : 1);
  const warm = (mireds) => () => {
    const [low, high] = shoot.setup.ranges.temperature;
    if (!shoot.current || shoot.current.isGray) return;
    shoot.adjust({ temperature: Math.max(low, Math.min(high, shoot.settingsOf(shoot.current).temperature + mireds)) });
  };
  const peek = (isPeeking) => isPeeking === shoot.isPeeking || shoot.set({ isPeeking });
  const table = [
    ["← →", "Previous and next", { arrowleft: () => shoot.step(-1), arrowright: () => shoot.step(1), arrowup: () => shoot.step(-row()), arrowdown: () => shoot.step(row()) }],
    ["Enter", "Accept, and go on", { enter: pressForAll("#accept") }],
    ["Space", "Hold to see the originals", { " ": () => peek(true) }],
    [", .", "Cooler and warmer", { ",": warm(-MIREDS_A_PRESS), ".": warm(MIREDS_A_PRESS) }],
    ["O", "Keep the original", { o: pressForAll("#keep") }],
    ["F", "Correct anyway", { f: press("#force") }],
    ["R", "Reset", { r: pressForAll("#reset") }],
    ["M", "Compare the methods", { m: press("#method") }],
    ["G", "Grid", { g: () => shoot.set({ view: shoot.view === "grid" ? shoot.largeView : "grid" }) }],
    ["Alt+click", "Pick white in a small picture", {}],
    ["X, Ctrl+A", "Select this one, or all", { x: () => shoot.current && shoot.toggle(shoot.current), "ctrl+a": () => shoot.select(shoot.listed), escape: () => shoot.select([]) }],
    ["C, B", "Copy to the selection, or the burst", { c: press("#copy-selected"), b: press("#copy-burst") }],
    ["Z, Shift+Z", "Undo and redo", { z: travel, "ctrl+z": travel, "ctrl+y": () => shoot.travel("redo") }],
    ["Ctrl+S", "Save the photos", { "ctrl+s": press("#save") }],
    ["?", "This list", { "?": press("#help") }],
  ];
  const acts = Object.assign({}, ...table.map(([, , acts]) => acts));

  function travel(event) {
    shoot.travel(event.shiftKey ? "redo" : "undo");
  }

  $("#keys dl").append(...table.flatMap(([keys, meaning]) => [element("dt", {}, keys), element("dd", {}, meaning)]));
  $("#help").onclick = () => $("#keys").showModal();
  addEventListener("keydown", (event) => {
    const act = acts[(event.ctrlKey || event.metaKey ? "ctrl+" : "") + event.key.toLowerCase()];
    if (!act || event.altKey || $("dialog[open]") || belongsToWidget(event)) return;
    event.preventDefault();
    act(event);
  });
  addEventListener("keyup", (event) => event.key === " " && peek(false));
  addEventListener("blur", () => peek(false));
  // A widget that was used with the mouse gives the keys back. One reached with Tab keeps them.
  addEventListener("click", (event) => event.detail && document.activeElement.matches(":not(dialog *, select, [type=number])") && document.activeElement.blur());
  $("#order").addEventListener("change", (event) => event.target.blur());
}

function belongsToWidget({ target, key }) {
  if (target.matches("select, [type=number]")) return true;
  if (target.matches("[type=range]")) return key.startsWith("Arrow");
  return target.matches("button, summary, input") && (key === "Enter" || key === " ");
}
