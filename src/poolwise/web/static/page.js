// Running the form's command, and showing how far it is and what it gave.
import * as fields from "./form.js";
import { ask, complain } from "./requests.js";
import "./tables.js";

const answer = document.getElementById("answer");
const working = document.getElementById("working");
let current = null;

function showProgress([step, done, total]) {
  working.hidden = false;
  working.querySelector("span").textContent = step;
  if (total) Object.assign(working.querySelector("progress"), { max: total, value: done });
  else working.querySelector("progress").removeAttribute("value");
}

function cancel() {
  if (current?.job) ask(`/job/${current.job}/cancel`, new FormData()).catch(() => {});
  current = null;
  working.hidden = true;
}

function showProblem() {
  const problem = document.getElementById("problem");
  problem?.parentElement.querySelector("[aria-invalid]")?.focus({ preventScroll: true });
  problem?.scrollIntoView({ block: "center" });
}

async function run() {
  cancel();
  const mine = (current = { isStale: false });
  await fields.drawn;
  let reply = await (await ask(`${fields.form.dataset.address}/run`, fields.confirmed())).json();
  mine.job = reply.job;
  while (reply.state === "working") {
    if (current !== mine) return ask(`/job/${mine.job}/cancel`, new FormData());
    showProgress(reply.progress ?? ["Working"]);
    reply = await (await ask(`/job/${mine.job}`)).json();
  }
  if (current !== mine) return;
  [current, working.hidden] = [null, true];
  answer.innerHTML = reply.answer ?? "";
  answer.classList.toggle("is-stale", mine.isStale);
  await fields.update(undefined, { job: reply.job });
  if (reply.state === "refused") return showProblem();
  answer.firstElementChild.focus({ preventScroll: true });
  answer.scrollIntoView();
}

fields.form.addEventListener("submit", (event) => {
  event.preventDefault();
  run().catch((error) => (cancel(), complain(fields.general(), error.message)));
});

fields.form.addEventListener("changed", () => {
  answer.classList.add("is-stale");
  if (current) current.isStale = true;
});

document.getElementById("cancel").addEventListener("click", cancel);
addEventListener("pagehide", cancel);
fields.update();
