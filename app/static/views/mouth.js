// A mouth that takes the shape of the phoneme being said, played or selected.

import { $ } from "../dom.js";
import { intervalAt } from "../intervals.js";
import { state, watch } from "../state.js";

// For each viseme: half the opening's width, how far it opens up and down, the lips' fullness, how far the upper and
// lower teeth show, and the tongue's height.
const SHAPES = {
  X: [46, 0, 2, 14, 0, 0, 0],
  A: [49, 0, 0, 9, 0, 0, 0],
  B: [52, 8, 12, 12, 10, 9, 0],
  C: [48, 12, 26, 12, 9, 5, 13],
  D: [44, 17, 42, 11, 9, 3, 15],
  E: [31, 13, 24, 14, 6, 0, 9],
  F: [18, 7, 9, 15, 0, 0, 0],
  G: [45, 11, 2, 11, 14, 0, 0],
  H: [45, 13, 28, 12, 8, 4, 35],
};
const EASE = 25; // milliseconds
const MOST_BEHIND = 0.3; // seconds
const HOLD = 0.15; // seconds for which the last shape waits for the next

const calm = matchMedia("(prefers-reduced-motion: reduce)");
let shape = SHAPES.X;
let replay = { from: 0, to: 0, began: 0 };
let moving = false;

// A stream's phonemes come in bursts, after they were said, so each burst is played out at its own pace.
function liveViseme() {
  const recent = [...state.phonemes.slice(-20), ...state.partial];
  const [end, now] = [recent.at(-1)?.end ?? 0, performance.now() / 1000];
  if (end > replay.to) replay = { from: Math.max(replay.to, end - MOST_BEHIND), to: end, began: now };
  const time = replay.from + now - replay.began;
  return (time >= end && time < end + HOLD ? recent.at(-1) : intervalAt(recent, time))?.viseme;
}

function viseme() {
  if (state.live) return liveViseme();
  return (state.playhead === null ? state.selected : intervalAt(state.phonemes, state.playhead))?.viseme;
}

function move(before, now) {
  const name = viseme() ?? "X";
  const share = calm.matches ? 1 : 1 - Math.exp(Math.min(0, before - now) / EASE);
  shape = shape.map((value, i) => value + share * (SHAPES[name][i] - value));
  $("mouth").dataset.viseme = name;
  draw(...shape);
  moving = state.live || shape.some((value, i) => Math.abs(value - SHAPES[name][i]) > 0.1);
  if (moving) requestAnimationFrame((next) => move(now, next));
}

function draw(half, up, down, lip, upperTeeth, lowerTeeth, tongue) {
  const round = Math.min(1, Math.max(0.5, (up + down) / half)); // the corners are sharp until the mouth opens
  const arc = (x, y) => `C${x * round} ${(4 * y) / 3} ${-x * round} ${(4 * y) / 3} ${-x} 0`;
  const [wide, top] = [half + lip * (round - 0.2), -up - lip];
  const bow = (side) => [`${side * wide * (0.3 + 0.65 * round)} ${top * 0.6}`, `${side * wide * 0.36} ${top - 5}`];
  const upperLip = `C${bow(-1).join(" ")} 0 ${top + 2}C${bow(1).reverse().join(" ")} ${wide} 0`;
  $("lips").setAttribute("d", `M${-wide} 0${upperLip}${arc(wide, down + lip + 3)}Z`);
  $("opening-path").setAttribute("d", `M${-half} 0${arc(-half, -up)}${arc(half, down)}Z`);
  $("upper-teeth").setAttribute("y", -up + upperTeeth - 40);
  $("lower-teeth").setAttribute("y", down - lowerTeeth);
  $("tongue").setAttribute("cy", down + 22 - tongue);
}

watch(["streamed"], ({ streamed }) => {
  if (!streamed?.length) replay = { from: 0, to: 0, began: 0 };
});
watch(["live", "playhead", "selected"], () => {
  if (!moving) move(performance.now(), performance.now());
});
