// The microphone, as blocks of 16-bit mono samples.

import { Mistake } from "../tasks.js";

const CAUSES = {
  NotAllowedError: "The microphone was refused: allow it in the browser’s settings for this site, or open a file.",
  NotFoundError: "There is no microphone: connect one, or open a file.",
  NotReadableError: "The microphone cannot be started: close any other program that is using it.",
};

/** Resolves to `{ rate, listen(onBlock, onLost), close() }`. */
export async function openMicrophone() {
  const media = await permitted();
  // At the device's own rate: Firefox has refused to connect a microphone at any other, and the server resamples.
  const context = new AudioContext();
  let node;
  const close = () => {
    for (const track of media.getTracks()) track.stop();
    if (node) node.port.onmessage = null;
    context.close().catch(() => {}); // closed already
  };
  const listen = (onBlock, onLost) => {
    node = new AudioWorkletNode(context, "capture", { channelCount: 1, channelCountMode: "explicit" });
    node.port.onmessage = ({ data }) => onBlock(data);
    media.getTracks()[0].onended = onLost;
    context.createMediaStreamSource(media).connect(node).connect(context.destination); // its output is silence
    context.resume();
  };
  try {
    await context.audioWorklet.addModule(new URL("capture.js", import.meta.url));
  } catch {
    close();
    throw new Error("The page’s recorder could not be loaded: check that the server is running.");
  }
  return { rate: context.sampleRate, listen, close };
}

async function permitted() {
  if (!isSecureContext) {
    throw new Mistake(
      "Browsers give the microphone only to pages on https or localhost. Files and the sample still work.",
    );
  }
  try {
    // Both are made for calls, and take quiet consonants for noise.
    return await navigator.mediaDevices.getUserMedia({ audio: { echoCancellation: false, noiseSuppression: false } });
  } catch (error) {
    throw new Error(CAUSES[error.name] ?? `The microphone failed: ${error.message}`);
  }
}
