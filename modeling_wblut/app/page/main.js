// Starts the page: finds its shoot, and joins the widgets to it.

import { $, update } from "./dom.js";
import { keys } from "./keys.js";
import { panel } from "./panel.js";
import { saving } from "./saving.js";
import { Shoot } from "./shoot.js";
import { strip } from "./strip.js";
import { viewer } from "./viewer.js";

// A browser may refuse storage to a page in a frame. All that is lost then is the way back after a reload.
const memory = await Promise.resolve().then(() => sessionStorage).catch(() => ({}));
const setup = await (await fetch("setup")).json();
const shoot = new Shoot(await findKey(), setup);
shoot.view = shoot.largeView = memory.view ?? "split";

const widgets = [frame, strip(shoot), viewer(shoot), panel(shoot), saving(shoot)];
keys(shoot);
if (setup.uploads) takeUploads();
shoot.addEventListener("change", () => (shoot.status.revision < 0 ? banner() : widgets.forEach((render) => render())));
shoot.addEventListener("message", ({ detail }) => toast(detail));
$("#undo").onclick = () => shoot.travel("undo");
$("#redo").onclick = () => shoot.travel("redo");
$("#banner button").onclick = startAgain;
addEventListener("dragover", (event) => event.preventDefault()); // or a dropped photo would replace the page
addEventListener("drop", (event) => event.preventDefault());
addEventListener("focus", () => shoot.refresh({ reload: true })); // the edits file may have been changed by hand
addEventListener("hashchange", () => location.reload());
addEventListener("beforeunload", (event) => shoot.isSaved || shoot.connection.status === "gone" || event.preventDefault());
shoot.refresh({ reload: true });

async function findKey() {
  if (!setup.uploads) return encodeURIComponent(location.hash.slice(1)) || "none";
  return (memory.visit ??= await (await fetch("shoots", { method: "POST" })).json());
}

function startAgain() {
  delete memory.visit;
  location.reload();
}

function frame() {
  const { title, examples, waiting, total, canUndo, canRedo } = shoot.status;
  document.body.classList.remove("starting");
  document.body.classList.toggle("peeking", shoot.isPeeking);
  document.body.dataset.view = shoot.view;
  if (shoot.view !== "grid") memory.view = shoot.largeView = shoot.view;
  update(document, { title: setup.uploads ? "wblut: fix a photo's white balance" : `${title} – wblut` });
  update($("#title"), { textContent: examples ? "Examples. Drop your own photos anywhere." : title });
  $("#add").classList.toggle("primary", examples);
  $("#save").classList.toggle("primary", !examples);
  const work = shoot.upload ? { verb: "Uploading", ...shoot.upload } : waiting ? { verb: "Looking at", done: total - waiting, total } : null;
  update($("#activity progress"), { hidden: !work, max: work?.total ?? 1, value: work?.done ?? 0 });
  const rest = setup.uploads || !(canUndo || canRedo) ? "" : shoot.isSaved ? "Edits saved" : "Saving…";
  update($("#activity span"), { textContent: work ? `${work.verb} ${work.done + 1} of ${work.total}` : rest });
  $("#undo").disabled = !canUndo;
  $("#redo").disabled = !canRedo;
  banner();
}

function banner() {
  const troubles = setup.uploads
    ? {
        offline: "No connection. Your photos and settings are kept, and the page goes on when it is back.",
        gone: `This visit has ended, and its photos are deleted. That happens after ${setup.limits.minutes} minutes without use.`,
      }
    : {
        offline: "wblut review is not answering. If it has stopped, start it again: it has your earlier edits.",
        gone: "Open the address that wblut review printed in the terminal, with the part after #.",
      };
  const text = troubles[shoot.connection.status] ?? shoot.status.problem ?? "";
  update($("#banner span"), { textContent: text });
  $("#banner").hidden = !text;
  $("#banner button").hidden = !setup.uploads || shoot.connection.status !== "gone";
}

/** One message at a time, for as long as it takes to read. */
function toast(text) {
  update($("#toast"), { textContent: text, hidden: !text });
  clearTimeout(toast.timer);
  toast.timer = setTimeout(() => ($("#toast").hidden = true), 2000 + 60 * text.length);
}

function takeUploads() {
  const { photos, megabytes, megapixels, minutes } = setup.limits;
  const add = (files) => files.length && shoot.add([...files]);
  document.body.classList.add("uploads");
  $("#small-print span").textContent =
    `Up to ${photos} photos of ${megabytes} MB and ${megapixels} megapixels, deleted after ${minutes} minutes without use. ${setup.credits}`;
  $("#add").onclick = () => $("#files").click();
  $("#files").onchange = ({ target }) => (add(target.files), (target.value = ""));
  $("#clear").onclick = () => shoot.inTurn(() => shoot.connection.send("DELETE", "uploads").finally(startAgain));
  addEventListener("paste", (event) => add(event.clipboardData.files));
  addEventListener("dragover", (event) => ($("#drop").hidden = !event.dataTransfer.types.includes("Files")));
  addEventListener("dragleave", () => ($("#drop").hidden = true));
  addEventListener("drop", (event) => (($("#drop").hidden = true), add(event.dataTransfer.files)));
}
