// Keys, dropped files, long searches, and forms that are answered in place, so that no key is lost
// between two pages. Every page also works without this script.
"use strict";

const UNSEEN_MS = 500; // nobody reads a new page and acts on it within this time
const UNDO = "u";

const byId = (id) => document.getElementById(id);
const byKey = (key) => document.querySelector(`[data-key="${CSS.escape(key)}"]`);

let isBusy = true; // until the page is loaded, and while a form awaits its answer
let undosWanted = 0;
let shownAt = -Infinity; // when the answer to the latest form replaced the page
const steps = new Map(); // what Back and Forward show. It holds mail, so it stays in memory

// A quick second click or key would act on whatever has taken the first one's place, unseen.
document.addEventListener("click", (event) => {
  const isUndoKey = !event.detail && event.target.dataset.key === UNDO;
  if (Date.now() - shownAt < UNSEEN_MS && !isUndoKey) event.preventDefault();
  event.target.closest(".dismiss")?.closest(".notice").toggleAttribute("hidden", true);
});

document.addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  const key = event.key.toLowerCase();
  const isCommand = event.ctrlKey || event.metaKey;
  const isTyping = event.target.matches("input, textarea, select");
  if (isCommand && key === "enter") byId("try")?.requestSubmit();
  if (isCommand || event.altKey || event.repeat || isTyping) return;
  if (isBusy && key === UNDO) undosWanted += 1;
  const target = byKey(key);
  if (isBusy || !target) return;
  event.preventDefault();
  target.matches("input") ? target.select() : target.click();
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post" || "reloads" in form.dataset) return;
  event.preventDefault();
  const question = event.submitter?.dataset.confirm;
  if (isBusy || (question && !confirm(question))) return;
  send(form, event.submitter);
});

async function send(form, button) {
  const row = rows().indexOf(button?.closest("li"));
  const fields = new FormData(form, button);
  const body = form.enctype === "multipart/form-data" ? fields : new URLSearchParams(fields);
  isBusy = true;
  try {
    const response = await fetch(form.action, { method: "POST", body });
    const html = await response.text();
    if (!response.headers.get("content-type")?.startsWith("text/html")) throw new Error(html);
    const address = response.redirected ? response.url : location.href;
    const step = "newStep" in form.dataset || !history.state ? Math.random() : history.state;
    show(html);
    shownAt = Date.now();
    if (button && "erases" in button.dataset) steps.clear();
    steps.set(step, html);
    history["newStep" in form.dataset ? "pushState" : "replaceState"](step, "", address);
    rows()[row]?.querySelector("a")?.focus({ preventScroll: true });
  } catch {
    undosWanted = 0;
    byId("no-answer").hidden = false;
  }
  becomeReady();
}

const rows = () => [...document.querySelectorAll("#listing li")];
const parse = (html) => new DOMParser().parseFromString(html, "text/html");

function show(html) {
  const next = parse(html);
  const top = scrollY;
  document.title = next.title;
  document.body.replaceWith(next.body);
  const message = byId("under-review");
  scrollTo(0, message ? 0 : top);
  // On a small screen, the heading and the advice would push the next message out of sight.
  if (message?.getBoundingClientRect().top > innerHeight / 3) message.scrollIntoView();
  document.querySelector("main .notice")?.scrollIntoView({ block: "nearest" });
  showLocalTimes();
}

function showLocalTimes() {
  const format = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "short" });
  for (const time of document.querySelectorAll("time")) {
    time.textContent = format.format(new Date(time.dateTime));
  }
}

function becomeReady() {
  isBusy = false;
  const undo = byKey(UNDO);
  undosWanted = undo && !undo.disabled ? undosWanted : 0;
  if (!undosWanted) return;
  undosWanted -= 1;
  undo.click();
}

addEventListener("popstate", (event) => {
  if (!event.state) return; // a link within the page
  steps.has(event.state) ? show(steps.get(event.state)) : location.reload();
});

document.addEventListener("change", (event) => {
  if (event.target.type === "file" && event.target.value) event.target.form.requestSubmit();
});

for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    const form = byId("upload");
    if (!form || !event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    byId("sources").classList.toggle("dropping", type === "dragover");
    if (type !== "drop") return;
    const first = new DataTransfer();
    first.items.add(event.dataTransfer.files[0]);
    form.elements.file.files = first.files;
    form.requestSubmit();
  });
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
      const next = parse(await response.text());
      for (const id of ["coverage", "listing"]) byId(id).replaceWith(next.getElementById(id));
      showLocalTimes();
      history.replaceState(history.state, "", byId("listing").elements.back.value);
    }
  } finally {
    stop.hidden = true;
    byId("listing").inert = false;
    if (byId("further")) byId("further").hidden = false;
  }
}

// Takes a visitor from the plain address to their sign-in's path. Unlike a cookie, local storage is
// not shared with the host's other ports.
function resumeSignIn() {
  const key = location.pathname.split("/").at(-2);
  if (document.querySelector("form.who") && key.startsWith("~")) {
    localStorage.setItem("bayesift-key", key);
  } else if (byId("resume") && localStorage.getItem("bayesift-key")) {
    location.replace(`${localStorage.getItem("bayesift-key")}/${byId("resume").value}`);
  }
}

document.addEventListener("DOMContentLoaded", resumeSignIn);

document.addEventListener("DOMContentLoaded", () => {
  showLocalTimes();
  if (byId("try")) {
    history.replaceState(Math.random(), "");
    steps.set(history.state, document.documentElement.outerHTML);
  }
  becomeReady();
  if (byId("further") && !isBusy) lookFurther();
});
