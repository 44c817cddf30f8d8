// Learns what the server offers.

import { state, update } from "../state.js";
import { get } from "./http.js";

/** Asks only for what is not yet known, so a page that failed to start recovers on its next use. */
export async function learnAboutServer(task) {
  if (!state.server) update({ server: await get("page.json", task) });
  if (!state.model) update({ model: await get("v1/model", task) });
}
