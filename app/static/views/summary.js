// The line that names the recording and plays it, and remarks on it.

import { play, stop } from "../audio/player.js";
import { $, clock, count } from "../dom.js";
import { indexAfter } from "../intervals.js";
import { state, update, watch } from "../state.js";

$("play").onclick = () => {
  const { playhead, selected, duration } = state;
  if (playhead === null) play(selected?.start ?? 0, duration);
  else stop();
  // Pausing selects the place, so that playing goes on from there.
  update({ selected: playhead === null ? null : (state.phonemes[indexAfter(state.phonemes, playhead)] ?? null) });
};

watch(["name", "duration", "phonemes"], ({ name, duration, phonemes }) => {
  $("recording").hidden = name === null;
  $("name").textContent = name;
  $("length").textContent = `${clock(duration, 1)} · ${count(phonemes.length, "phoneme")}`;
});

watch(["sound", "live", "playhead"], ({ sound, live, playhead }) => {
  const action = playhead === null ? "Play" : "Pause";
  $("play").disabled = !sound || live;
  if ($("play").textContent !== action) $("play").textContent = action;
});

watch(["file", "phonemes", "truncated"], ({ file, phonemes, truncated, streamed }) => {
  const silent = streamed
    ? "No speech was heard: check that the right microphone is on."
    : "No speech was heard in this file.";
  const remarks = [
    file && !phonemes.length && silent,
    truncated && "The file breaks off early: this is what could be read.",
  ];
  $("remark").textContent = remarks.filter(Boolean).join(" ");
});
