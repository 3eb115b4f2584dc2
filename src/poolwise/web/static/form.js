// The form. The server draws it from what the browser remembers, whenever a choice changes what is on offer.
import { entriesOf, forget, recall, recallAll, remember } from "./memory.js";
import { ask, complain } from "./requests.js";

export const form = document.getElementById("form");
const address = form.dataset.address;
let drawings = 0;
/** Settles once the form shows every change so far. */
export let drawn = Promise.resolve();

export const general = () => document.getElementById("general") ?? form;
const fieldOf = (element) => element.closest("[data-option]");
const changed = () => form.dispatchEvent(new Event("changed"));

async function draw(job) {
  const number = ++drawings;
  const typed = String(recallAll());
  const html = await (await ask(`${address}/form?job=${job}`, recallAll())).text();
  if (number !== drawings) return drawn;
  if (typed !== String(recallAll())) return draw(job);
  const { id, selectionStart, selectionEnd } = document.activeElement;
  const opened = [...form.querySelectorAll("details[open]")].map((section) => section.id);
  form.innerHTML = html;
  for (const each of opened) document.getElementById(each)?.setAttribute("open", "");
  const focused = id && document.getElementById(id);
  if (focused) focused.focus({ preventScroll: true });
  if (focused && selectionStart != null) focused.setSelectionRange(selectionStart, selectionEnd);
}

/** Does some work and then redraws, with the form marked as busy. A failure is shown at `place`. */
export function update(work = () => {}, { job = "", place = general } = {}) {
  form.setAttribute("aria-busy", "true");
  // The work may change the unit of a number, so the present one is kept beside it.
  for (const field of form.querySelectorAll("[data-option]:has([name$='.unit'])")) {
    if (field.querySelector("input").value) remember(field.dataset.option, entriesOf(field));
  }
  const mine = (drawn = (async () => work())()
    .then(() => draw(job))
    .catch((error) => complain(place(), error.message))
    .finally(() => mine === drawn && form.setAttribute("aria-busy", "false")));
  return mine;
}

/** Running confirms the suggestions. A field that is still blank may yet get one. */
export function confirmed() {
  const fields = [...form.querySelectorAll("[data-option]")];
  for (const field of fields) {
    const entries = entriesOf(field);
    if (entries.some(([, value]) => value)) remember(field.dataset.option, entries);
  }
  return new URLSearchParams(fields.flatMap(entriesOf));
}

function asBody(files) {
  const body = new FormData();
  for (const file of files) body.append("file", file);
  if (files.reduce((bytes, file) => bytes + file.size, 0) > Number(form.dataset.mostBytes)) {
    throw new Error(form.dataset.tooLarge);
  }
  return body;
}

async function loadSettings(file) {
  const settings = await (await ask(`${address}/settings`, asBody([file]))).json();
  // A table that has been dropped already stays.
  const isHeld = (option) => form.querySelector(`[data-option="${option}"] .held`);
  for (const [option, entries] of Object.entries(settings)) if (!isHeld(option)) remember(option, entries);
}

function take(files, field, adds) {
  const option = field?.dataset.option;
  const isSettings = (file) => !option || file.name.toLowerCase().endsWith(".toml");
  changed();
  async function work() {
    for (const file of files.filter(isSettings)) await loadSettings(file);
    const tables = files.filter((file) => !isSettings(file));
    if (!tables.length) return;
    const held = await (await ask("/upload", asBody(tables))).json();
    const earlier = adds ? recall(option).filter(([name]) => name === option) : [];
    remember(option, [...earlier, ...held.map((entry) => [option, entry])]);
  }
  update(work, { place: () => form.querySelector(`[data-option="${option}"]`) ?? general() });
}

form.addEventListener("input", ({ target }) => {
  const field = fieldOf(target);
  if (!field || target.type === "file") return;
  // A column and a number for all rows exclude each other.
  const rival = target.name.endsWith(".number") ? field.querySelector("select") : field.querySelector("[name$='.number']");
  if (rival && target.value) rival.value = "";
  // Labels belong to their column.
  if (target.name.endsWith(".column")) target.closest(".line").querySelectorAll(".ticks, [type=hidden]").forEach((old) => old.remove());
  field.querySelector(".badge")?.remove();
  remember(field.dataset.option, entriesOf(field));
  changed();
  // A text box or a tick changes nothing else, and an answer to a question must not take the other questions away.
  if (target.matches("select:not([name^='label.']), [type=radio]")) update();
});

form.addEventListener("change", ({ target }) => {
  if (target.type === "file" && target.files.length) take([...target.files], fieldOf(target), "adds" in target.dataset);
  else if (target.name.endsWith("encoding")) update();
});

// A file dropped beside its box must not take the page's place.
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  const files = [...event.dataTransfer.files];
  if (!files.length) return;
  event.preventDefault();
  const field = event.target.closest(".files [data-option]");
  if (field || files.every((file) => file.name.toLowerCase().endsWith(".toml"))) take(files, field, false);
});

const actions = {
  reveal(button) {
    button.nextElementSibling.hidden = false;
    button.nextElementSibling.querySelector("select, input").focus();
    button.remove();
  },
  remove(button) {
    const field = fieldOf(button);
    button.closest(".line").remove();
    update(() => remember(field.dataset.option, entriesOf(field)));
  },
  detach(button) {
    forget(button.dataset.options.split(" ").filter(Boolean));
    update(() => remember(fieldOf(button).dataset.option, []));
  },
  clear: () => confirm("Forget these settings and tables?") && update(() => forget()),
  example() {
    const isOwnWork = [...recallAll().values()].some(Boolean) && !form.querySelector("[data-example]");
    if (isOwnWork && !confirm("The example takes the place of these settings and tables.")) return;
    update(async () => {
      const example = await (await ask(`${address}/example`, new FormData())).json();
      forget();
      for (const [option, entries] of Object.entries(example)) remember(option, entries);
    });
  },
};

form.addEventListener("click", ({ target }) => {
  const action = target.dataset.action;
  if (action) actions[action](target);
  if (action && action !== "reveal") changed();
});

// Another tab may have changed what the tables' fields hold.
addEventListener("storage", () => document.hidden && (update(), changed()));
