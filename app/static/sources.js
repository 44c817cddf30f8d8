// Where a recording comes from: the microphone, a file or the sample. It replaces the last only once the server has
// accepted it, so a failure leaves the page as it was.

import { loadSound } from "./audio/load.js";
import { $ } from "./dom.js";
import { record, stopRecording } from "./live.js";
import { learnAboutServer } from "./server/about.js";
import { post, request } from "./server/http.js";
import { NO_RECORDING, state, update, watch } from "./state.js";
import { Mistake, perform, performInstead } from "./tasks.js";
import { search, typedKeywords } from "./views/find.js";
import { score, typedSentence } from "./views/practise.js";

function speak() {
  const { feature } = state;
  performInstead("Waiting for the microphone…", async (task) => {
    await learnAboutServer(task);
    await record(feature === "find" ? typedKeywords() : [], task);
    if (!state.duration) return;
    // Tasks of their own, so that trying one again does not record again.
    if (feature === "practise" && typedSentence()) score();
    // A download is made from the whole file, whose phonemes can differ a little from the stream's.
    perform("Recognising…", async (task) => update({ phonemes: (await recognise(state.file, task)).phonemes }));
  });
}

function open(getFile) {
  if (state.feature === "speak") update({ feature: "inspect" });
  const { feature } = state;
  performInstead("Opening…", async (task) => {
    await learnAboutServer(task);
    const file = await getFile(task);
    const { phonemes, duration, truncated } = await recognise(file, task);
    update({ ...NO_RECORDING, name: file.name, file, phonemes, duration, truncated });
    loadSound(file, duration);
    if (feature === "practise" && typedSentence()) score();
    if (feature === "find" && typedKeywords().length) search();
  });
}

async function recognise(file, task) {
  task.report(`Recognising ${file.name}…`);
  try {
    return await post("v1/phonemes", file, [], task);
  } catch (error) {
    // The last recording stays on screen, so this must say which file it means.
    throw error instanceof Mistake ? new Mistake(`${file.name}: ${error.message}`) : error;
  }
}

$("record").onclick = () => (state.live ? stopRecording() : speak());
$("sample").onclick = () =>
  open(async (task) => new File([await request("static/sample.wav", null, task)], "sample.wav"));
$("open").onclick = () => $("file").click();
$("file").onchange = ({ target }) => {
  const [file] = target.files;
  if (file) open(() => file);
  target.value = ""; // or choosing the same file again would be no change
};

function drag(event) {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.toggle("dropping", event.type === "dragover");
  const [file] = event.dataTransfer.files;
  if (event.type === "drop" && file) open(() => file);
}
for (const type of ["dragover", "dragleave", "drop"]) addEventListener(type, drag);

watch(["live"], ({ live }) => {
  $("record").textContent = live ? "Stop" : "Record";
  $("record").classList.toggle("live", live);
  $("level").hidden = !live;
  for (const button of document.querySelectorAll(".field button")) button.disabled = live;
});
