// Writing the corrected photos. The dialog stays in front meanwhile, so the files are what the page shows.

import { $, element, saveAs, update } from "./dom.js";
import { counted } from "./shoot.js";

export function saving(shoot) {
  const dialog = $("#saving");
  const verb = shoot.setup.uploads ? "Download" : "Save";
  let stage = "choosing"; // then "starting", "running" and "over"
  let format; // once one has been chosen

  const readable = () => [...shoot.photos.values()].filter((photo) => !photo.error);

  $("#format").append(...Object.entries(shoot.setup.formats).map(([value, label]) => element("option", { value }, label)));
  $("#save").onclick = () => {
    stage = "choosing";
    $("#scope").value = "all";
    $("#overwrite").checked = false;
    $("#format").value = format ?? shoot.status.format ?? "";
    dialog.showModal();
    render();
    $("#start-saving").focus();
  };
  $("#scope").onchange = render;
  $("#format").onchange = (event) => (format = event.target.value);
  $("#start-saving").onclick = () => {
    stage = "starting";
    render();
    const query = { format: $("#format").value, overwrite: $("#overwrite").checked, ...($("#scope").value === "one" && { photo: shoot.currentId }) };
    shoot.inTurn(async () => {
      try {
        await shoot.request("POST", "saving", query);
        stage = "running";
      } finally {
        if (stage === "starting") dialog.close();
        render();
      }
    });
  };
  $("#close-saving").onclick = () => (stage === "running" ? shoot.inTurn(() => shoot.request("DELETE", "saving")) : dialog.close());
  dialog.oncancel = (event) => stage === "running" && event.preventDefault();

  function render() {
    const { saving, output } = shoot.status;
    const count = readable().length;
    update($("#save"), { textContent: count > 1 && !shoot.status.examples ? `${verb} ${counted(count)}` : verb, disabled: !count || shoot.upload !== null });
    if (saving?.running && !dialog.open) dialog.showModal(), (stage = "running"); // as after a reload
    if (!dialog.open) return;
    if (stage === "running" && !saving.running) {
      stage = "over";
      if (saving.download) saveAs(shoot.connection.address("download"), saving.download);
      if (saving.download && !saving.remarks.length) return dialog.close();
    }
    const isChoosing = stage === "choosing";
    const progress = stage === "running" || stage === "over" ? saving : { done: 0, total: 1, outcome: "", remarks: [] };
    update($("h2", dialog), { textContent: `${verb} ${counted($("#scope").value === "one" ? 1 : count)}` });
    update($("#destination"), { textContent: `At full size, with their metadata${output ? `, into ${output}. The originals stay as they are` : ""}.` });
    $("#scope-row").hidden = !shoot.setup.uploads || count < 2 || !shoot.current;
    $("#overwrite-row").hidden = !output;
    $("#scope").disabled = $("#overwrite").disabled = $("#format").disabled = $("#start-saving").hidden = !isChoosing;
    update($("progress", dialog), { hidden: isChoosing || stage === "over", max: progress.total || 1, value: progress.done });
    update($("#outcome"), { textContent: stage === "running" ? `${progress.stage}: ${progress.done} of ${progress.total}` : progress.outcome });
    $("#remarks").replaceChildren(...progress.remarks.map((line) => element("li", {}, line)));
    update($("#start-saving"), { textContent: verb });
    update($("#close-saving"), { textContent: { choosing: "Cancel", over: "Close" }[stage] ?? "Stop", disabled: stage === "starting" });
  }
  return render;
}
