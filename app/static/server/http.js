// Requests to the server. Paths are relative, so the page works behind a prefix.

import { state } from "../state.js";
import { Mistake } from "../tasks.js";
import { withKey } from "./key.js";
import { refusal } from "./refusal.js";

export const uploadLimit = () => state.server.max_upload_mb * 1e6;

export const get = async (path, task) => parsed(await request(path, null, task), task);

export const post = async (path, file, options, task) => parsed(await upload(path, file, options, task), task);

/** The reply as a Blob. `options` are pairs, since a keyword may repeat. */
export function upload(path, file, options, task) {
  // The server would refuse at once, but a browser reads no reply until it has sent everything.
  if (file.size > uploadLimit()) {
    throw new Mistake(
      `The file is over this server’s limit of ${state.server.max_upload_mb} MB: compress or split it.`,
    );
  }
  const form = new FormData();
  for (const [name, value] of options) form.append(name, value);
  form.append("file", file);
  return request(path, form, task);
}

/** The reply as a Blob. */
export async function request(path, form, task) {
  return withKey(async (key) => {
    const { status, response } = await send(path, form, key, task);
    if (status === 200) return response;
    const body = await parsed(response, task).catch(() => null);
    throw body?.code ? refusal(body) : new Error(`The server, or a proxy before it, answered with status ${status}.`);
  });
}

async function parsed(blob, { signal }) {
  const text = await blob.text();
  signal.throwIfAborted();
  return JSON.parse(text);
}

// Unlike fetch, XMLHttpRequest tells how much has been sent.
function send(path, form, key, { signal, report }) {
  signal.throwIfAborted();
  return new Promise((resolve, reject) => {
    const xhr = new XMLHttpRequest();
    const abort = () => xhr.abort();
    xhr.open(form ? "POST" : "GET", path);
    xhr.responseType = "blob";
    if (key) xhr.setRequestHeader("Authorization", `Bearer ${key}`);
    xhr.upload.onprogress = ({ loaded, total }) => report(null, loaded < total ? loaded / total : NaN);
    xhr.onload = () => resolve(xhr);
    xhr.onabort = () => reject(signal.reason);
    xhr.onerror = () => whyUnsent(form?.get("file")).then(reject);
    xhr.onloadend = () => signal.removeEventListener("abort", abort);
    signal.addEventListener("abort", abort);
    xhr.send(form);
  });
}

// A browser reports a file that it cannot read as a network error.
async function whyUnsent(file) {
  try {
    await (file?.size ? file.slice(0, 1) : file)?.arrayBuffer();
    return new Error("The server cannot be reached: check the connection, and that it is running.");
  } catch {
    return new Mistake("The file cannot be read: it is a folder, or has changed since it was opened.");
  }
}
