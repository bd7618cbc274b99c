// The large before and after, and the click on something white.

import { $, update } from "./dom.js";

const KEPT_PICTURES = 12;

export function viewer(shoot) {
  const pair = $("#pair");
  const pictures = new Map(); // decoded, by query, the last used at the end
  let isLoading = false;
  let shown = {};

  function picture(photo, edit) {
    const request = ["GET", `photos/${photo.id}/large`, shoot.query(photo, edit)];
    const key = JSON.stringify(request);
    const loading = pictures.get(key) ?? decoded(shoot.connection.send(...request));
    pictures.delete(key);
    pictures.set(key, loading);
    loading.catch(() => pictures.delete(key));
    if (pictures.size > KEPT_PICTURES) pictures.delete(pictures.keys().next().value);
    return loading;
  }

  const both = (photo) => Promise.all([picture(photo), picture(photo, shoot.editOf(photo))]);
  const wanted = (photo) => photo && !photo.error && JSON.stringify([photo.id, shoot.query(photo, shoot.editOf(photo))]);

  /** One load at a time, and then the latest wish: a dragged slider never builds up a backlog. */
  async function catchUp() {
    const [photo, key] = [shoot.current, wanted(shoot.current)];
    if (isLoading || !key || key === shown.key) return;
    isLoading = true;
    let failure; // of a new edit, its own request tells
    const images = await both(photo).catch((error) => void (failure = error.message));
    isLoading = false;
    shown = { key, failure, id: images ? photo.id : shown.id };
    if (images) {
      $("#before div").replaceChildren(images[0]);
      $("#after div").replaceChildren(images[1]);
      pair.style.setProperty("--ratio", images[0].naturalWidth / images[0].naturalHeight);
      pair.dataset.photo = photo.name;
      arrange();
    }
    render();
    if (!isLoading) loadNeighbours(photo);
  }

  async function loadNeighbours(photo) {
    const listed = shoot.listed;
    const place = listed.findIndex(({ id }) => id === photo.id);
    for (const near of [1, 2, -1].map((step) => listed[place + step])) {
      if (near && !near.error && shoot.currentId === photo.id && !isLoading) await both(near).catch(() => null);
    }
  }

  /** Side by side or one above the other, whichever is larger. */
  function arrange() {
    const { clientWidth, clientHeight } = $("#stage");
    pair.classList.toggle("stacked", pair.style.getPropertyValue("--ratio") > clientWidth / clientHeight);
  }

  function render() {
    const photo = shoot.current;
    const problem = photo && (photo.problem ?? (shown.id !== photo.id && shown.key === wanted(photo) && shown.failure));
    const blank = photo ? (problem ? `${photo.name}: ${problem}` : "") : "No photos here.";
    update($("#blank"), { hidden: !blank, textContent: blank });
    pair.hidden = Boolean(blank) || shown.id === undefined;
    catchUp();
    pair.classList.toggle("loading", isLoading && shown.id !== shoot.currentId);
    pair.ariaBusy = String(isLoading);
    const { gray, like } = photo?.size && shown.id === photo.id ? shoot.editOf(photo) : {};
    const spot = $(".spot", pair);
    spot.hidden = !gray || (like !== undefined && like !== photo.key);
    if (gray) [spot.style.left, spot.style.top] = gray.map((pixel, axis) => `${(100 * (pixel + 0.5)) / photo.size[axis]}%`);
  }

  for (const figure of pair.querySelectorAll("figure")) {
    figure.onclick = (event) => {
      if (shown.id === shoot.currentId) shoot.pointAt(...placeIn(figure, event));
    };
  }
  const divider = $("#divider");
  divider.onpointerdown = (event) => divider.setPointerCapture(event.pointerId);
  divider.onpointermove = (event) => {
    if (divider.hasPointerCapture(event.pointerId)) pair.style.setProperty("--split", `${100 * placeIn(pair, event)[0]}%`);
  };
  new ResizeObserver(arrange).observe($("#stage"));
  return render;
}

async function decoded(loading) {
  const image = Object.assign(new Image(), { alt: "", src: URL.createObjectURL(await loading) });
  await image.decode().finally(() => URL.revokeObjectURL(image.src));
  return image;
}

function placeIn(target, { clientX, clientY }) {
  const { left, top, width, height } = target.getBoundingClientRect();
  return [(clientX - left) / width, (clientY - top) / height].map((share) => Math.max(0, Math.min(1, share)));
}
