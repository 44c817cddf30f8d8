// What the page knows. Views watch it, and nothing but `update` changes it.

/** All that belongs to one recording, and goes when the next replaces it. */
export const NO_RECORDING = {
  name: null,
  file: null, // null until the microphone stops
  duration: 0,
  truncated: false,
  live: false,
  sound: null, // its samples, if the browser has them: see audio/sound.js
  soundNote: null, // { text, decode? }: why it has none, or what is wrong with them
  phonemes: [],
  streamed: null, // a stream's finals, which stay when `phonemes` become those of the whole file
  partial: [],
  alignment: null,
  search: null, // { keywords, matches }
  selected: null, // a phoneme, word or match
  playhead: null, // seconds, while playing
};

export const state = { ...NO_RECORDING, feature: "speak", alphabet: "arpabet", server: null, model: null };

const watchers = [];

export function update(changes) {
  const changed = Object.keys(changes).filter((name) => state[name] !== changes[name]);
  Object.assign(state, changes);
  for (const { names, render } of watchers) if (names.some((name) => changed.includes(name))) render(state);
}

/** Renders now, and whenever one of the named parts of the state changes. */
export function watch(names, render) {
  watchers.push({ names, render });
  render(state);
}

/** A label in the chosen alphabet. Results are kept in the model's own, so a switch needs no new upload. */
export const spell = (label) => (state.alphabet === "ipa" && state.server?.ipa?.[label]) || label;

export const hasOwnLabels = () => state.server?.ipa === null;
