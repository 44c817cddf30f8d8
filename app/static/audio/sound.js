// A recording's samples, for drawing and playing. A sound has a `duration`, and `read(start, end)`, which resolves to
// mono samples at RATE, with silence outside the recording.

import { frameBytesOf, joinWav, rateOf } from "./wav.js";

export const RATE = 16000;

/** Decodes only the part that is asked for, so it costs no memory however long it is. */
export class WavSound {
  constructor(format, data, longest = Infinity) {
    Object.assign(this, { format, data, longest });
  }

  get duration() {
    return Math.min(this.longest, this.data.size / frameBytesOf(this.format) / rateOf(this.format));
  }

  async read(start, end) {
    const [from, to] = [Math.max(0, start), Math.min(end, this.duration)];
    const byteAt = (time) => Math.round(time * rateOf(this.format)) * frameBytesOf(this.format);
    if (to - from < 0.001) return excerpt([], start, end);
    const part = await decode(joinWav(this.format, this.data.slice(byteAt(from), byteAt(to))));
    return excerpt(part, start - from, end - from);
  }
}

/** Any format that the browser knows. It can decode these only whole. */
export async function decodedSound(file) {
  const samples = await decode(file);
  return { duration: samples.length / RATE, read: async (start, end) => excerpt(samples, start, end) };
}

async function decode(blob) {
  const buffer = await new OfflineAudioContext(1, 1, RATE).decodeAudioData(await blob.arrayBuffer());
  const [mixed, channels] = [buffer.getChannelData(0), buffer.numberOfChannels];
  for (let channel = 1; channel < channels; channel++) {
    const samples = buffer.getChannelData(channel);
    for (let i = 0; i < mixed.length; i++) mixed[i] += (samples[i] - mixed[i]) / (channel + 1);
  }
  return mixed;
}

function excerpt(samples, start, end) {
  const [first, part] = [Math.round(start * RATE), new Float32Array(Math.round((end - start) * RATE))];
  part.set(
    samples.slice(Math.max(0, first), Math.max(0, first + part.length)),
    Math.min(part.length, Math.max(0, -first)),
  );
  return part;
}
