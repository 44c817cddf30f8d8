// The timeline: which stretch of the recording is in view, and moving, zooming and selecting within it.

import { hear } from "../audio/player.js";
import { Spectrogram } from "../audio/spectrogram.js";
import { $, clock, fill, percent, span } from "../dom.js";
import { indexAfter, intervalAt } from "../intervals.js";
import { spell, state, watch } from "../state.js";
import { paint } from "./chart.js";

const [NARROWEST, WIDEST] = [0.25, 60]; // seconds in view
const PIXELS_A_SECOND = 320; // at first: most phonemes then have room for their label
const SQUEEZE = 1.25; // allowed, to show a recording whole
const ZOOM = 2;
const DRAG = 5; // pixels

const chart = $("chart");
let start = 0;
let chosenSpan = null; // until the user zooms
let spectrogram = null;
let scheduled = false;

const clamp = (value, least, most) => Math.max(least, Math.min(most, value));
const widest = () => (state.live ? WIDEST : clamp(state.duration, NARROWEST, WIDEST));

function view() {
  const natural = $("panel").clientWidth / PIXELS_A_SECOND;
  const nearlyFits = !state.live && state.duration < SQUEEZE * natural;
  const span = clamp(chosenSpan ?? (nearlyFits ? state.duration : natural), NARROWEST, widest());
  const last = Math.max(0, state.duration - span);
  return { start: state.live ? last : clamp(start, 0, last), span, last };
}

function redraw() {
  if (scheduled) return;
  scheduled = true;
  requestAnimationFrame(() => {
    scheduled = false;
    if (!chart.clientWidth) return;
    const shown = view();
    Object.assign($("position"), { max: shown.last, value: shown.start, disabled: !shown.last || state.live });
    $("position").setAttribute("aria-valuetext", `${clock(shown.start, 1)} to ${clock(shown.start + shown.span, 1)}`);
    $("zoom-in").setAttribute("aria-disabled", shown.span <= NARROWEST);
    $("zoom-out").setAttribute("aria-disabled", shown.span >= widest());
    paint(chart, shown, spectrogram);
  });
}

function moveTo(time) {
  start = time;
  redraw();
}

/** `anchor` is the share of the width that stays in place: by default the selection's, or the middle. */
function zoom(factor, anchor) {
  const before = view();
  const selection = ((state.selected?.start + state.selected?.end) / 2 - before.start) / before.span;
  anchor ??= selection >= 0 && selection <= 1 ? selection : 0.5;
  chosenSpan = clamp(before.span / factor, NARROWEST, widest());
  moveTo(before.start + anchor * (before.span - chosenSpan));
}

function step(by) {
  const { phonemes, selected } = state;
  const shown = view();
  const inView = selected?.end > shown.start && selected.start < shown.start + shown.span;
  const index = inView ? indexAfter(phonemes, selected.start) + by : indexAfter(phonemes, shown.start);
  hearAt(clamp(index, 0, phonemes.length - 1));
}

const hearAt = (index) => state.phonemes.length && hear(state.phonemes.at(index));
const shareAt = ({ clientX }) => (clientX - chart.getBoundingClientRect().left) / chart.clientWidth;

const KEYS = {
  ArrowLeft: () => step(-1),
  ArrowRight: () => step(1),
  Enter: () => step(0),
  " ": () => $("play").click(),
  Home: () => hearAt(0),
  End: () => hearAt(-1),
  PageUp: () => moveTo(view().start - view().span),
  PageDown: () => moveTo(view().start + view().span),
  "+": () => zoom(ZOOM),
  "=": () => zoom(ZOOM),
  "-": () => zoom(1 / ZOOM),
};
chart.onkeydown = (event) => {
  if (!KEYS[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  KEYS[event.key]();
};

let press = null;
chart.onpointerdown = (event) => {
  if (event.button) return;
  press = { x: event.clientX, ...view(), dragged: false };
  chart.setPointerCapture(event.pointerId);
};
chart.onpointermove = ({ clientX }) => {
  if (!press) return;
  press.dragged ||= Math.abs(clientX - press.x) > DRAG;
  if (press.dragged) moveTo(press.start + ((press.x - clientX) / chart.clientWidth) * press.span);
};
chart.onpointerup = (event) => {
  const phoneme = press && !press.dragged && intervalAt(state.phonemes, press.start + shareAt(event) * press.span);
  if (phoneme) hear(phoneme);
};
chart.onlostpointercapture = () => (press = null);
chart.onwheel = (event) => {
  const sideways = event.shiftKey
    ? event.deltaX || event.deltaY
    : Math.abs(event.deltaX) > Math.abs(event.deltaY) && event.deltaX;
  // A pinch on a trackpad comes as the wheel with Ctrl.
  if (event.ctrlKey) zoom(ZOOM ** clamp(-event.deltaY / 50, -0.5, 0.5), shareAt(event));
  else if (sideways) moveTo(view().start + (sideways / chart.clientWidth) * view().span);
  else return;
  event.preventDefault();
};

$("zoom-in").onclick = () => zoom(ZOOM);
$("zoom-out").onclick = () => zoom(1 / ZOOM);
$("position").oninput = ({ target }) => moveTo(target.valueAsNumber);
new ResizeObserver(redraw).observe(chart);
matchMedia("(prefers-color-scheme: dark)").onchange = redraw;

watch(["name", "file"], ({ name }) => {
  $("no-timeline").hidden = name !== null;
  $("timeline").hidden = name === null;
  chosenSpan = null;
  moveTo(0);
});

watch(["sound", "soundNote"], ({ sound, soundNote }) => {
  spectrogram = sound && new Spectrogram(sound, redraw);
  $("soundless").hidden = !soundNote;
  $("why-soundless").textContent = soundNote?.text ?? "";
  Object.assign($("decode"), { hidden: !soundNote?.decode, onclick: soundNote?.decode });
});

watch(["selected"], ({ selected }) => {
  const { start, span } = view();
  if (selected?.start < start || selected?.end > start + span) moveTo((selected.start + selected.end - span) / 2);
});

watch(["playhead"], ({ playhead, selected }) => {
  const { start, span } = view();
  if (playhead !== null && !selected && (playhead < start || playhead > start + span)) moveTo(playhead);
});

watch(["selected", "alphabet"], ({ selected }) => {
  const { phoneme, start, end, confidence } = selected ?? {};
  const facts = () =>
    `${clock(start, 2)} to ${clock(end, 2)} · ${Math.round(1000 * (end - start))} ms · ${percent(confidence)} sure`;
  fill($("selected"), phoneme ? [span("chip", spell(phoneme)), " ", facts()] : []);
});

watch(
  ["duration", "live", "sound", "phonemes", "partial", "search", "selected", "playhead", "alphabet", "feature"],
  redraw,
);
