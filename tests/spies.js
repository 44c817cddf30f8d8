// Runs before the page, and notes what a test cannot see afterwards: sound, passing states, and paint.

const tracks = [];
window.spied = {
  played: [],
  decoded: [], // sizes, in bytes
  painted: [], // texts
  visemes: [],
  partials: 0,
  get microphones() {
    return tracks.map((track) => track.readyState);
  },
};

function spy(type, method, note) {
  const original = type.prototype[method];
  type.prototype[method] = function (...given) {
    note(this, ...given);
    return original.apply(this, given);
  };
}

spy(AudioBufferSourceNode, "start", (source) => spied.played.push([...source.buffer.getChannelData(0)]));
spy(BaseAudioContext, "decodeAudioData", (_, bytes) => spied.decoded.push(bytes.byteLength));
spy(CanvasRenderingContext2D, "fillText", (_, text) => spied.painted.includes(text) || spied.painted.push(text));

if (navigator.mediaDevices) {
  const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
  navigator.mediaDevices.getUserMedia = async (constraints) => {
    const media = await open(constraints);
    tracks.push(...media.getTracks());
    return media;
  };
}

new MutationObserver(() => {
  spied.partials += document.querySelectorAll("#ribbon .partial").length;
  spied.visemes.push(document.getElementById("mouth")?.dataset.viseme);
}).observe(document, { subtree: true, childList: true, attributeFilter: ["data-viseme"] });
