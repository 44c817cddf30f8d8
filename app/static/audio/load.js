// Gives an opened file its sound, or says why it has none.

import { state, update } from "../state.js";
import { decodedSound, WavSound } from "./sound.js";
import { splitWav } from "./wav.js";

const MOST_UNASKED = 0.6e9; // bytes of memory
const BYTES_A_SECOND = 1e6; // that a browser needs while it decodes stereo at 48 kHz
const MOST_DRIFT = 0.25; // seconds; codecs pad a little

export async function loadSound(file, duration, asked = false) {
  const set = (sound, text, decode) =>
    state.file === file && update({ sound, soundNote: text ? { text, decode } : null });
  try {
    const wav = await splitWav(file);
    if (wav) {
      const sound = new WavSound(wav.format, wav.data, duration);
      await sound.read(0, 0.1); // to learn whether the browser knows its kind of sample
      return set(sound);
    }
    const bytes = file.size + duration * BYTES_A_SECOND;
    if (bytes > MOST_UNASKED && !asked) {
      const gigabytes = (bytes / 1e9).toFixed(1);
      const text = `To draw and play this file, the browser must decode it whole, in about ${gigabytes} GB of memory.`;
      return set(null, text, () => loadSound(file, duration, true));
    }
    set(null, "Decoding…");
    const sound = await decodedSound(file);
    const drifts = Math.abs(sound.duration - duration) > MOST_DRIFT;
    set(
      sound,
      drifts && "The browser and the server read different lengths, so sound and phonemes may be out of step.",
    );
  } catch {
    set(null, "This browser cannot decode the file. To see and hear it too, save it as a 16-bit WAV.");
  }
}
