// The forms work without this file. It sends a file as soon as one is chosen, and shows progress.
const working = document.getElementById("working");
let polling;

function showProgress() {
  clearInterval(polling);
  polling = setInterval(async () => {
    working.hidden = false;
    const state = await fetch("/progress").then((reply) => reply.json(), () => null);
    const bar = working.querySelector("progress");
    working.querySelector("span").textContent = state ? state[0] : "Working";
    if (state) Object.assign(bar, { max: state[2], value: state[1] });
    else bar.removeAttribute("value");
  }, 400);
}

addEventListener("submit", showProgress);
addEventListener("pageshow", () => {
  clearInterval(polling);
  working.hidden = true;
});

addEventListener("change", ({ target }) => {
  if (target.type === "file" && target.files.length) {
    target.form.querySelector(".too-large")?.remove();
    if (target.files[0].size > Number(target.dataset.most)) {
      const message = Object.assign(document.createElement("p"), { className: "error too-large", role: "alert" });
      message.textContent = target.dataset.tooLarge;
      target.closest("label").after(message);
      target.value = "";
      return;
    }
    Object.assign(target.form, { action: "/upload", method: "post", enctype: "multipart/form-data" }).requestSubmit();
  } else if ("reloads" in target.dataset) {
    target.form.requestSubmit();
  } else if (target.name.endsWith("_number") && target.value) {
    target.form.elements[target.name.replace("_number", "")].value = "";
  } else if (target.form.querySelector(`#${target.name}_number`) && target.value) {
    target.form.elements[`${target.name}_number`].value = "";
  }
});

const problem = document.getElementById("problem");
const next = problem ? problem.parentElement.querySelector("[aria-invalid]") || problem : document.getElementById("answer");
next?.focus({ preventScroll: true });
next?.scrollIntoView({ block: problem ? "center" : "start" });
