const NO_SERVER = "poolwise is not running. Start it again, and reload this page: your settings are kept.";

/** The server's reply. Any failure is thrown, with a message that is fit to show. */
export async function ask(address, body) {
  const settings = { headers: { Accept: "application/json" }, ...(body && { method: "POST", body }) };
  const reply = await fetch(address, settings).catch(() => {
    throw new Error(NO_SERVER);
  });
  if (reply.ok) return reply;
  const { problem } = await reply.json().catch(() => ({ problem: reply.statusText }));
  throw new Error(problem);
}

/** Puts a message at the end of an element, in place of any earlier one. */
export function complain(place, message) {
  document.querySelector(".passing")?.remove();
  const paragraph = Object.assign(document.createElement("p"), { className: "error passing", textContent: message });
  paragraph.setAttribute("role", "alert");
  place.append(paragraph);
  paragraph.scrollIntoView({ block: "nearest" });
}
