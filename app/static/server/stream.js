// The client's side of `/v1/stream`.

import { Mistake } from "../tasks.js";
import { withKey } from "./key.js";
import { refusal } from "./refusal.js";

const LONGEST_BACKLOG = 2e6; // bytes: about 20 s of a microphone
const LOST = "The connection to the server was lost.";

/**
 * Resolves, once the server has accepted the stream, to `{ send, finish, done }`. The promise `done` rejects with the
 * cause if the stream ends in any way but `finish`.
 */
export const openStream = (options, onMessage, signal) => withKey((key) => connect(options, key, onMessage, signal));

async function connect(options, key, onMessage, signal) {
  signal.throwIfAborted();
  const socket = socketTo(`v1/stream?${new URLSearchParams(options)}`, key);
  const control = (type) => socket.send(JSON.stringify({ type }));
  let accept, succeed, fail;
  const accepted = new Promise((resolve) => (accept = resolve));
  const done = new Promise((...ends) => ([succeed, fail] = ends)).finally(() => socket.close());

  signal.addEventListener("abort", () => fail(signal.reason));
  socket.onclose = () =>
    fail(new Error("No stream could be opened: the server is down, or a proxy blocks WebSockets."));
  socket.onopen = () => {
    socket.onclose = () => fail(new Error(LOST));
    control("flush"); // the server greets nobody, but its answer to this shows that it has let us in
  };
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    if (message.type === "flushed") accept();
    else if (message.type === "done") succeed();
    else if (message.type === "error") fail(refusal(message));
    else onMessage(message);
  };
  await Promise.race([accepted, done]);

  // A network that goes silent closes nothing, so the backlog is the only sign of it.
  const send = (bytes) => (socket.bufferedAmount > LONGEST_BACKLOG ? fail(new Error(LOST)) : socket.send(bytes));
  return { send, finish: () => control("finish"), done };
}

function socketTo(path, key) {
  const url = new URL(path, location.href).href.replace(/^http/, "ws");
  try {
    return new WebSocket(url, key ? ["bearer", key] : []);
  } catch {
    throw new Mistake("A browser cannot stream with this API key: reload, and give one of letters, digits, - and _.");
  }
}
