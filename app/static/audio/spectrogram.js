// A wide-band spectrogram, in tiles that are computed only when they come into view.

import { powerSpectrum, SIZE } from "./fft.js";
import { RATE } from "./sound.js";

export const TILE_SECONDS = 2;

const HOP = 40; // samples
const [COLUMNS, ROWS] = [(TILE_SECONDS * RATE) / HOP, SIZE / 2];
const WINDOW = Float32Array.from({ length: 128 }, (_, i) => Math.sin((Math.PI * (i + 0.5)) / 128) ** 2);
const MARGIN = WINDOW.length / 2 / RATE; // seconds
const PREEMPHASIS = 0.95;
const [QUIETEST, LOUDEST] = [-58, 8]; // decibels
const MOST_TILES = 80;

// Ever lighter, so that it reads without colour.
const STOPS = [
  [12, 20, 28],
  [16, 44, 62],
  [16, 98, 112],
  [70, 170, 150],
  [232, 220, 130],
  [255, 252, 240],
];
const COLOURS = new Uint32Array(
  Uint8ClampedArray.from({ length: 4 * 256 }, (_, i) => {
    const [place, part] = [((i >> 2) / 256) * (STOPS.length - 1), i % 4];
    const [below, above] = STOPS.slice(Math.floor(place));
    return part === 3 ? 255 : below[part] + (place % 1) * (above[part] - below[part]);
  }).buffer,
);

export class Spectrogram {
  #tiles = new Map(); // by index, oldest first
  #busy = false;

  constructor(sound, onTile) {
    Object.assign(this, { sound, onTile });
  }

  /** The tiles that are ready, as `{ start, image }`. One that is missing is computed, and then `onTile` is called. */
  within(start, end) {
    const ready = [];
    for (let index = Math.floor(start / TILE_SECONDS); index * TILE_SECONDS < end; index++) {
      const tile = this.#tiles.get(index);
      const reach = Math.min((index + 1) * TILE_SECONDS + MARGIN, this.sound.duration); // a microphone's grows
      if (tile) ready.push(tile);
      if (tile?.reach !== reach && !this.#busy) this.#compute(index, reach);
    }
    return ready;
  }

  async #compute(index, reach) {
    this.#busy = true;
    const start = index * TILE_SECONDS;
    const samples = await this.sound.read(start - MARGIN, start + TILE_SECONDS + MARGIN).catch(() => []);
    this.#tiles.set(index, { start, reach, image: picture(samples) });
    if (this.#tiles.size > MOST_TILES) this.#tiles.delete(this.#tiles.keys().next().value);
    this.#busy = false;
    this.onTile();
  }
}

function picture(samples) {
  const image = new ImageData(COLUMNS, ROWS);
  const [pixels, frame] = [new Uint32Array(image.data.buffer), new Float32Array(WINDOW.length)];
  for (let column = 0, at = HOP / 2; at + frame.length <= samples.length; column++, at += HOP) {
    for (let i = 0; i < frame.length; i++) frame[i] = WINDOW[i] * (samples[at + i] - PREEMPHASIS * samples[at + i - 1]);
    const power = powerSpectrum(frame);
    for (let band = 0; band < ROWS; band++) {
      const level = (10 * Math.log10(power[band]) - QUIETEST) / (LOUDEST - QUIETEST);
      pixels[(ROWS - 1 - band) * COLUMNS + column] = COLOURS[Math.max(0, Math.min(255, Math.floor(256 * level)))];
    }
  }
  const canvas = Object.assign(document.createElement("canvas"), { width: COLUMNS, height: ROWS });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}
