// Plays any stretch of the recording, a piece at a time, and moves the playhead.

import { state, update, watch } from "../state.js";
import { RATE } from "./sound.js";

const PIECE = 4; // seconds
const LEAD = 0.02; // seconds from asking to hearing
const FADE = 48; // samples; a cut within a wave would click

let context;
let output = null; // of what is playing now

/** Selects a phoneme, word or match, and plays it. */
export function hear(interval) {
  update({ selected: interval });
  play(interval.start, interval.end);
}

export async function play(start, end) {
  stop();
  const { sound, live } = state;
  if (!sound || live || end - start < 1 / RATE) return;
  context ??= new AudioContext({ sampleRate: RATE });
  context.resume();
  const mine = (output = new GainNode(context));
  mine.connect(context.destination);
  let origin, playing; // origin: the recording's start, on the context's clock
  for (let from = start; end - from >= 1 / RATE; from += PIECE) {
    const to = Math.min(end, from + PIECE);
    const samples = await sound.read(from, to).catch(() => null);
    if (output !== mine) return;
    if (!samples) return stop();
    if (from === start) {
      origin = context.currentTime + LEAD - start;
      follow(mine, () => Math.min(end, Math.max(start, context.currentTime - origin)));
    }
    const before = playing;
    playing = schedule(faded(samples, from === start, to === end), origin + from);
    await before;
  }
  await playing;
  if (output === mine) stop();
}

export function stop() {
  output?.disconnect();
  output = null;
  update({ playhead: null });
}

function follow(mine, now) {
  if (output !== mine) return;
  update({ playhead: now() });
  requestAnimationFrame(() => follow(mine, now));
}

function faded(samples, atStart, atEnd) {
  for (let i = 0; i < Math.min(FADE, samples.length); i++) {
    if (atStart) samples[i] *= i / FADE;
    if (atEnd) samples[samples.length - 1 - i] *= i / FADE;
  }
  return samples;
}

/** Resolves when the samples have been played. */
function schedule(samples, when) {
  const buffer = new AudioBuffer({ length: samples.length, sampleRate: RATE });
  buffer.copyToChannel(samples, 0);
  const source = new AudioBufferSourceNode(context, { buffer });
  source.connect(output);
  source.start(when);
  return new Promise((resolve) => (source.onended = resolve));
}

watch(["sound"], stop);
