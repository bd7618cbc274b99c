// All photos, as a strip or a grid, with the tabs that choose among them.

import { $, update } from "./dom.js";
import { isEdited } from "./edits.js";

export function strip(shoot) {
  const list = $("#strip");
  const tiles = new Map();
  let revealed;

  function newTile(id) {
    const tile = $("#tile").content.firstElementChild.cloneNode(true);
    tile.onclick = (event) => {
      const photo = shoot.photos.get(id);
      if (event.shiftKey) shoot.selectUpTo(photo);
      else if (event.ctrlKey || event.metaKey || event.target.type === "checkbox") shoot.toggle(photo);
      else shoot.show(photo);
      const place = event.altKey && placeInContained($("img", tile), event);
      if (place && photo === shoot.current) shoot.pointAt(...place);
    };
    tile.ondblclick = (event) => event.altKey || event.target.type === "checkbox" || shoot.set({ view: shoot.largeView });
    tiles.set(id, tile);
    return tile;
  }

  function tileOf(photo) {
    const tile = tiles.get(photo.id) ?? newTile(photo.id);
    const isPeeking = shoot.isPeeking && shoot.view === "grid";
    const facts = [photo, shoot.editOf(photo), shoot.selected.has(photo.id), photo === shoot.current, isPeeking];
    if (tile.facts?.every((fact, index) => fact === facts[index])) return tile;
    const [, edit, isSelected, isCurrent] = (tile.facts = facts);
    update(tile, { title: `${photo.name}\n${photo.headline}`, ariaSelected: String(isSelected), ariaCurrent: String(isCurrent) });
    update($("input", tile), { checked: isSelected, ariaLabel: `Select ${photo.name}` });
    update($(".name", tile), { textContent: photo.name });
    tile.classList.toggle("doubtful", Boolean(photo.error || photo.warning) && !edit.accepted);
    tile.classList.toggle("edited", isEdited(edit));
    tile.classList.toggle("accepted", Boolean(edit.accepted));
    if (photo.ready && !photo.problem) {
      const address = shoot.connection.address(`photos/${photo.id}/small`, shoot.query(photo, isPeeking ? null : photo.edit));
      if ($("img", tile).getAttribute("src") !== address) $("img", tile).src = address;
    }
    return tile;
  }

  /** Tiles that are in their place stay there, so that a click on one is not lost while estimates come in. */
  function place(wanted) {
    const kept = new Set(wanted);
    for (const tile of [...list.children]) if (!kept.has(tile)) tile.remove();
    let next = list.firstElementChild;
    for (const tile of wanted) {
      if (tile === next) next = next.nextElementSibling;
      else list.insertBefore(tile, next);
    }
  }

  for (const tab of $("#filters").children) tab.onclick = () => shoot.narrowTo(tab.dataset.filter);
  for (const tab of $("#views").children) tab.onclick = () => shoot.set({ view: tab.dataset.view });
  $("#order").onchange = (event) => shoot.set({ order: event.target.value });
  list.addEventListener("wheel", (event) => shoot.view === "grid" || list.scrollBy(event.deltaY, 0), { passive: true });
  addEventListener("online", () => list.querySelectorAll("img[src]").forEach((image) => image.naturalWidth || (image.src += "")));

  return function render() {
    place(shoot.listed.map(tileOf));
    list.classList.toggle("selecting", shoot.selected.size > 0);
    for (const tab of $("#filters").children) {
      update(tab, { ariaPressed: String(tab.dataset.filter === shoot.filter) });
      update($("b", tab), { textContent: String(shoot.count(tab.dataset.filter)) });
    }
    for (const tab of $("#views").children) update(tab, { ariaPressed: String(tab.dataset.view === shoot.view) });
    const sight = [shoot.currentId, shoot.view, shoot.filter, shoot.order].join();
    if (sight !== revealed) tiles.get(shoot.currentId)?.scrollIntoView({ block: "nearest", inline: "nearest", container: "nearest" });
    revealed = sight;
  };
}

/** Where a click is in a picture that is fitted into its box, from 0 to 1 each way. Null if it is beside it. */
function placeInContained(image, { clientX, clientY }) {
  const { left, top, width, height } = image.getBoundingClientRect();
  const scale = Math.min(width / image.naturalWidth, height / image.naturalHeight);
  const place = [(clientX - left - width / 2) / image.naturalWidth, (clientY - top - height / 2) / image.naturalHeight];
  return place.every((offset) => Math.abs(offset) <= scale / 2) ? place.map((offset) => offset / scale + 0.5) : null;
}

export const columnCount = () => getComputedStyle($("#strip")).gridTemplateColumns.split(" ").length;
