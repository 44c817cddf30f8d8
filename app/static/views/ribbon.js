// Speak: the latest phonemes, finals and then partials.

import { $, count, element, fill, span } from "../dom.js";
import { intervalAt } from "../intervals.js";
import { spell, watch } from "../state.js";

const MOST = 400;
const PAUSE = 0.15; // seconds

const ribbon = $("ribbon");
let [shown, chips] = [[], []];

watch(["name", "phonemes", "streamed", "partial", "alphabet", "feature"], (state) => {
  if (state.feature !== "speak") return;
  const finals = state.streamed ?? state.phonemes;
  shown = [...finals.slice(-MOST), ...state.partial];
  chips = shown.map((entry, index) => {
    const chip = span("chip", spell(entry.phoneme));
    chip.classList.add(state.partial.includes(entry) ? "partial" : "final");
    chip.classList.toggle("before-pause", shown[index + 1]?.start - entry.end > PAUSE);
    return chip;
  });
  const earlier = `Inspect has the ${count(finals.length - MOST, "phoneme")} before these.`;
  $("no-ribbon").hidden = state.name !== null;
  ribbon.hidden = state.name === null;
  const following = ribbon.scrollTop + ribbon.clientHeight > ribbon.scrollHeight - 8;
  fill(ribbon, finals.length > MOST ? [element("p", { className: "quiet" }, earlier), ...chips] : chips);
  if (following) ribbon.scrollTop = ribbon.scrollHeight;
});

watch(["playhead"], ({ playhead }) => {
  ribbon.querySelector(".playing")?.classList.remove("playing");
  if (playhead !== null) chips[shown.indexOf(intervalAt(shown, playhead))]?.classList.add("playing");
});
