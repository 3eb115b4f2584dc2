// What was typed, kept in this browser. An option that has no entries here has not been touched.
const slots = JSON.parse(document.getElementById("form").dataset.slots);

export function remember(option, entries) {
  localStorage.setItem(slots[option], JSON.stringify(entries.length ? entries : [[option, ""]]));
}

export const recall = (option) => JSON.parse(localStorage.getItem(slots[option]) ?? "[]");

export const recallAll = () => new URLSearchParams(Object.keys(slots).flatMap(recall));

export function forget(options = Object.keys(slots)) {
  for (const option of options) localStorage.removeItem(slots[option]);
}

/** The entries of one field, as it stands on the page. */
export function entriesOf(field) {
  const isOn = (input) => input.checked || !["checkbox", "radio"].includes(input.type);
  return [...field.querySelectorAll("[name]")].filter(isOn).map((input) => [input.name, input.value]);
}
