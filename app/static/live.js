// Records from the microphone, and recognises as it goes.

import { openMicrophone } from "./audio/microphone.js";
import { WavSound } from "./audio/sound.js";
import { Tape } from "./audio/tape.js";
import { joinWav, monoFormat } from "./audio/wav.js";
import { $ } from "./dom.js";
import { uploadLimit } from "./server/http.js";
import { openStream } from "./server/stream.js";
import { NO_RECORDING, state, update } from "./state.js";

const METER_DECIBELS = 60;
const ROOM = 0.95; // of the upload limit, since the recording is uploaded in a form

/** Makes the rest final. It does nothing unless `state.live`. */
export let stopRecording = () => {};

/** Resolves when the recording has been stopped. However it ends, what was heard stays in the state. */
export async function record(keywords, { signal, report }) {
  const microphone = await openMicrophone();
  try {
    report("Connecting…");
    const options = [["sample_rate", microphone.rate], ...keywords.map((keyword) => ["keyword", keyword])];
    const stream = await openStream(options, receive, signal);
    const [format, tape] = [monoFormat(microphone.rate), new Tape()];
    const sound = new WavSound(format, tape);
    const search = keywords.length ? { keywords, matches: [] } : null;
    update({ ...NO_RECORDING, name: "Your recording", live: true, sound, streamed: [], search });
    report("Listening…", null);

    let cutShort;
    const stop = (cause) => {
      cutShort = cause;
      microphone.close();
      stream.finish();
      update({ live: false });
      report("Finishing…");
    };
    stopRecording = () => state.live && stop();
    microphone.listen(
      (block) => {
        tape.append(block);
        stream.send(block);
        showLevel(block);
        update({ duration: sound.duration });
        if (tape.size > ROOM * uploadLimit()) stop("The recording was stopped at this server’s limit on uploads.");
      },
      () => stop("The microphone was disconnected, or its permission withdrawn."),
    );
    await stream.done.finally(() => {
      update({ live: false, file: new File([joinWav(format, tape.slice())], "recording.wav") });
    });
    update({ partial: [] });
    if (cutShort) throw new Error(cutShort);
  } finally {
    microphone.close();
  }
}

function receive(message) {
  if (message.type === "partial") update({ partial: message.phonemes });
  if (message.type === "keyword") update({ search: { ...state.search, matches: [...state.search.matches, message] } });
  if (message.type === "final") {
    const phonemes = state.phonemes.concat(message.phonemes);
    const partial = state.partial.filter(({ start, end }) => (start + end) / 2 > phonemes.at(-1).end);
    update({ phonemes, streamed: phonemes, partial });
  }
}

function showLevel(block) {
  const peak = block.reduce((most, sample) => Math.max(most, Math.abs(sample)), 1) / 32768;
  $("level").value = 1 + (20 * Math.log10(peak)) / METER_DECIBELS;
}
