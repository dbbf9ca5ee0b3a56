// Keys, dropped files and long searches. Every page also works without this script.
"use strict";

const byId = (id) => document.getElementById(id);

document.addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  const isCommand = event.ctrlKey || event.metaKey;
  if (isCommand && event.key === "Enter") byId("try")?.requestSubmit();
  // A held key must not label mail that nobody has seen.
  if (isCommand || event.altKey || event.repeat) return;
  if (event.target.matches("input, textarea, select")) return;
  const key = event.key.toLowerCase();
  const target = document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (!target) return;
  event.preventDefault();
  target.matches("input") ? target.select() : target.click();
});

// A second press, before the next page shows, would lose the first one's undo.
let sentAt = -Infinity;
addEventListener("pageshow", () => (sentAt = -Infinity));
document.addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  const question = event.submitter?.dataset.confirm;
  if (performance.now() - sentAt < 3000 || (question && !confirm(question))) {
    event.preventDefault();
    return;
  }
  sentAt = performance.now();
  if (event.target.id === "listing") {
    const rows = [...event.target.querySelectorAll("li")];
    const row = rows.indexOf(event.submitter.closest("li"));
    sessionStorage.setItem("place", JSON.stringify({ row, top: scrollY }));
  }
});

// After a change in a list, come back to the same row.
const place = JSON.parse(sessionStorage.getItem("place"));
sessionStorage.removeItem("place");
if (place && byId("listing")) {
  scrollTo(0, place.top);
  byId("listing").querySelectorAll("li a")[place.row]?.focus({ preventScroll: true });
}

const form = byId("try");
if (form) {
  const file = form.elements.file;
  file.addEventListener("change", () => form.requestSubmit());
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      form.classList.toggle("dropping", type === "dragover");
      if (type !== "drop") return;
      const first = new DataTransfer();
      first.items.add(event.dataTransfer.files[0]);
      file.files = first.files;
      form.requestSubmit();
    });
  }
}

// The server walks a large ledger in steps. The list is inert meanwhile, as its rows may move.
async function lookFurther() {
  const stop = byId("stop");
  stop.hidden = false;
  stop.onclick = () => (stop.hidden = true);
  try {
    while (byId("further") && !stop.hidden) {
      byId("listing").inert = byId("further").hidden = true;
      const response = await fetch(byId("further").href);
      if (!response.ok) break;
      const next = new DOMParser().parseFromString(await response.text(), "text/html");
      for (const id of ["coverage", "listing"]) byId(id).replaceWith(next.getElementById(id));
      history.replaceState(null, "", byId("listing").elements.back.value);
    }
  } finally {
    stop.hidden = true;
    byId("listing").inert = false;
    if (byId("further")) byId("further").hidden = false;
  }
}
if (byId("further") && !place) lookFurther();
