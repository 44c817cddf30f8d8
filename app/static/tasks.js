// Does what the user asked for, one task at a time, and says how it is going or why it failed.

import { $ } from "./dom.js";

let controller = new AbortController();
let queue = Promise.resolve();

/**
 * Runs `work({ signal, report })` after the tasks before it. `report(text, share)` shows its progress. A text of null
 * keeps the last; a share of NaN has no known end, and one of null shows no bar.
 */
export function perform(text, work, again = () => perform(text, work)) {
  const { signal } = controller;
  const report = (text, share = NaN) => signal.aborted || show(text, share);
  queue = queue.then(async () => {
    if (signal.aborted) return;
    $("failure").hidden = true;
    report(text);
    try {
      await work({ signal, report });
      report("", null);
    } catch (error) {
      if (!signal.aborted) fail(error, again);
    }
  });
}

/** Like `perform`, but drops the tasks before it: their recording is about to be replaced. */
export function performInstead(text, work) {
  cancel();
  perform(text, work, () => performInstead(text, work));
}

/** What the user must change before another try can succeed. */
export class Mistake extends Error {}

function cancel() {
  controller.abort();
  controller = new AbortController();
  queue = Promise.resolve();
  show("", null);
}

function show(text, share) {
  if (text !== null) $("status").textContent = text;
  $("progress").hidden = $("cancel").hidden = share === null;
  if (Number.isFinite(share)) $("progress").value = share;
  else $("progress").removeAttribute("value");
}

function fail(error, again) {
  cancel();
  $("failure").hidden = false;
  $("problem").textContent = error.message;
  $("retry").hidden = error instanceof Mistake;
  $("retry").onclick = again;
}

$("cancel").onclick = cancel;
