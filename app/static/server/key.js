// The API key: asked for when the server wants one, and kept in memory alone.

import { $ } from "../dom.js";

let key = "";

/** Runs `attempt(key)` until the server accepts the key, or the user gives none. */
export async function withKey(attempt) {
  for (;;) {
    try {
      return await attempt(key);
    } catch (error) {
      if (error.code !== "unauthorized") throw error;
      key = await ask(Boolean(key));
      if (!key) throw new Error("This server needs an API key: ask whoever runs it for one.");
    }
  }
}

function ask(refused) {
  const dialog = $("key-dialog");
  dialog.returnValue = "";
  if (!dialog.open) dialog.showModal();
  $("key-refused").textContent = refused ? "The server refused that key." : "";
  return new Promise((resolve) => {
    const closed = () => {
      resolve(dialog.returnValue === "use" ? $("key").value.trim() : "");
      $("key").value = "";
    };
    dialog.addEventListener("close", closed, { once: true });
  });
}
