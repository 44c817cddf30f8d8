// Paints the stretch of the timeline that is in view: spectrogram, phonemes, matches and ruler.

import { RATE } from "../audio/sound.js";
import { TILE_SECONDS } from "../audio/spectrogram.js";
import { clock } from "../dom.js";
import { intervalsWithin } from "../intervals.js";
import { spell, state } from "../state.js";

const [TIER, RULER, FLAG] = [40, 22, 22]; // heights, in pixels
const TICKS = [0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20]; // seconds
const TICK_ROOM = 76; // pixels
const NARROWEST_LABEL = 0.45; // of its own width
const OVERLAY = "#fff"; // the spectrogram is dark in both themes

export function paint(canvas, { start, span }, spectrogram) {
  const [width, height, style] = [canvas.clientWidth, canvas.clientHeight, getComputedStyle(canvas)];
  Object.assign(canvas, { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) });
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.textBaseline = "middle";
  const scene = {
    pen,
    start,
    end: start + span,
    width,
    floor: height - TIER - RULER, // of the spectrogram
    x: (time) => Math.round(((time - start) / span) * width),
    colour: (name) => style.getPropertyValue(`--${name}`),
    font: (look) => (pen.font = `${look} ${style.fontFamily}`),
  };
  paintSpectrogram(scene, spectrogram);
  paintPhonemes(scene, state.phonemes, false);
  paintPhonemes(scene, state.partial, true);
  if (state.feature === "find") paintMatches(scene, state.search?.matches ?? []);
  paintRuler(scene);
  if (state.playhead !== null) box(pen, scene.colour("mark"), scene.x(state.playhead) - 1, 0, 2, scene.floor + TIER);
}

function box(pen, colour, left, top, width, height, opacity = 1) {
  Object.assign(pen, { fillStyle: colour, globalAlpha: opacity }).fillRect(left, top, width, height);
  pen.globalAlpha = 1;
}

function write(pen, colour, text, x, y) {
  Object.assign(pen, { fillStyle: colour, textAlign: "left" }).fillText(text, x, y);
}

function paintSpectrogram({ pen, start, end, width, floor, x, colour, font }, spectrogram) {
  box(pen, colour("night"), 0, 0, width, floor);
  if (!spectrogram) return;
  pen.imageSmoothingQuality = "high";
  for (const tile of spectrogram.within(start, end)) {
    pen.drawImage(tile.image, x(tile.start), 0, x(tile.start + TILE_SECONDS) - x(tile.start), floor);
  }
  font("11px");
  for (const kilohertz of [2, 4, 6]) {
    const y = Math.round(floor * (1 - (2000 * kilohertz) / RATE));
    box(pen, colour("night"), 0, y - 8, 40, 16, 0.7);
    write(pen, OVERLAY, `${kilohertz} kHz`, 5, y);
  }
}

function paintPhonemes({ pen, start, end, width, floor, x, colour, font }, phonemes, partial) {
  font(partial ? "italic 13px" : "600 13px");
  for (const entry of intervalsWithin(phonemes, start, end)) {
    const [left, room, selected] = [x(entry.start), x(entry.end) - x(entry.start), entry === state.selected];
    if (selected) {
      box(pen, OVERLAY, left, 0, room, floor, 0.18);
      for (const edge of [left, left + room - 1]) box(pen, OVERLAY, edge, 0, 1, floor);
    } else if (width / (end - start) > 100) box(pen, OVERLAY, left, 0, 1, floor, 0.16);
    if (partial) {
      pen.setLineDash([3, 3]);
      Object.assign(pen, { strokeStyle: colour("quiet") }).strokeRect(left + 1.5, floor + 3.5, room - 3, TIER - 4);
    } else {
      const gap = room > 8 ? 1 : 0;
      box(pen, colour(selected ? "accent" : "tint"), left + gap, floor + 3, Math.max(1, room - 2 * gap), TIER - 3);
    }
    // A label that is too wide is narrowed before it is left out.
    const label = spell(entry.phoneme);
    if (room - 3 > NARROWEST_LABEL * pen.measureText(label).width) {
      Object.assign(pen, { fillStyle: colour(selected ? "on-accent" : "ink"), textAlign: "center" });
      pen.fillText(label, left + room / 2, floor + TIER / 2 + 2, room - 3);
    }
  }
}

function paintMatches({ pen, start, end, floor, x, colour, font }, matches) {
  const rows = []; // where each row of flags ends, so that matches that overlap are both read
  const flags = [];
  font("600 13px");
  for (const match of matches.filter((match) => match.end > start && match.start < end)) {
    const [left, right] = [x(match.start), x(match.end)];
    const text = Math.max(0, left) + 6;
    const free = rows.findIndex((taken) => taken <= left);
    const row = free < 0 ? rows.length : free;
    const top = row * (FLAG + 2);
    rows[row] = Math.max(right, text + pen.measureText(match.keyword).width + 6);
    flags.push({ keyword: match.keyword, left, top, text, width: rows[row] - left });
    if (match === state.selected) box(pen, OVERLAY, left, top, right - left, floor - top, 0.18);
    for (const edge of [left, right - 2]) box(pen, colour("mark"), edge, top, 2, floor - top);
  }
  for (const { keyword, left, top, text, width } of flags) {
    box(pen, colour("mark"), left, top, width, FLAG);
    write(pen, colour("night"), keyword, text, top + FLAG / 2 + 1);
  }
}

function paintRuler({ pen, start, end, width, floor, x, colour, font }) {
  const tick = TICKS.find((seconds) => (seconds * width) / (end - start) >= TICK_ROOM) ?? TICKS.at(-1);
  font("11px");
  for (let index = Math.ceil(start / tick); index * tick < end; index++) {
    const [left, label] = [x(index * tick), clock(index * tick, tick < 0.1 ? 2 : tick < 1 ? 1 : 0)];
    if (left + 4 + pen.measureText(label).width > width) break;
    box(pen, colour("quiet"), left, floor + TIER + 3, 1, 8);
    write(pen, colour("quiet"), label, left + 4, floor + TIER + 13);
  }
}
