// Sorting, searching and paging a result's table. The server does each over all of the rows.
import { ask, complain } from "./requests.js";

let requests = 0;

async function show(table, query) {
  const number = ++requests;
  const search = new URLSearchParams({ search: table.querySelector("[type=search]")?.value ?? "" });
  try {
    const html = await (await ask(`${table.dataset.address}?${search}&${query}`)).text();
    if (number !== requests) return;
    const rows = new DOMParser().parseFromString(html, "text/html").querySelector(".rows");
    const old = table.querySelector(".rows");
    const [hadFocus, across] = [old.contains(document.activeElement), old.querySelector(".scroll").scrollLeft];
    old.replaceWith(rows);
    rows.querySelector(".scroll").scrollLeft = across;
    if (hadFocus) rows.querySelector("[aria-sort] button, .scroll").focus({ preventScroll: true });
  } catch (error) {
    complain(table, error.message);
  }
}

addEventListener("click", ({ target }) => {
  if (target.matches(".results button[data-query]")) show(target.closest(".results"), target.dataset.query);
});

addEventListener("input", ({ target }) => {
  const table = target.closest(".results");
  if (table) show(table, table.querySelector(".rows").dataset.query);
});
