// A button for each of the server's formats.

import { $, element, fill } from "../dom.js";
import { upload } from "../server/http.js";
import { state, watch } from "../state.js";
import { perform } from "../tasks.js";

const KEPT = 60_000; // milliseconds; nothing tells when a browser has finished saving

async function download(format, suffix, task) {
  const { file, alphabet } = state;
  const result = await upload("v1/phonemes", file, Object.entries({ format, alphabet }), task);
  // With its own type, a browser might add ".txt" to the name.
  const href = URL.createObjectURL(new Blob([result], { type: "application/octet-stream" }));
  element("a", { href, download: file.name.replace(/(.)\.[^.]*$/, "$1") + suffix }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEPT);
}

watch(["server", "file"], ({ server, file }) => {
  const buttons = Object.entries(server?.suffixes ?? {}).map(([format, suffix]) => {
    const onclick = () => perform(`Making the ${format} file…`, (task) => download(format, suffix, task));
    return element("button", { className: "small", disabled: !file, onclick }, format);
  });
  fill($("formats"), buttons);
});
