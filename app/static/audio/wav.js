// The WAV container. A `format` is the body of its "fmt " chunk, as a DataView.

const UNCOMPRESSED = [1, 3, 6, 7, 0xfffe]; // integers, floats, A-law, mu-law, and "extensible"
const MOST_CHUNKS = 100;

export const rateOf = (format) => format.getUint32(4, true);
export const frameBytesOf = (format) => format.getUint16(12, true);

export function monoFormat(rate) {
  const halves = (number) => [number & 0xffff, number >>> 16];
  return new DataView(Uint16Array.of(1, 1, ...halves(rate), ...halves(2 * rate), 2, 16).buffer);
}

export function joinWav(format, data) {
  const chunk = (name, body) => new Blob([name, Uint32Array.of(body.size), body]);
  return chunk("RIFF", new Blob(["WAVE", chunk("fmt ", new Blob([format])), chunk("data", data)]));
}

/** `{ format, data }` of an uncompressed WAV, or null. `data` runs to the file's end, as its size may be unstated. */
export async function splitWav(file) {
  const read = (from, length) => file.slice(from, from + length).arrayBuffer();
  if (!/^(RIFF|RF64)WAVE$/.test((await file.slice(0, 4).text()) + (await file.slice(8, 12).text()))) return null;
  let format = null;
  for (let at = 12, chunks = 0; at + 8 <= file.size && chunks < MOST_CHUNKS; chunks++) {
    const header = await read(at, 8);
    const [name, size] = [new TextDecoder().decode(header.slice(0, 4)), new DataView(header).getUint32(4, true)];
    if (name === "fmt " && size >= 16) format = new DataView(await read(at + 8, size));
    if (name === "data") {
      return UNCOMPRESSED.includes(format?.getUint16(0, true)) ? { format, data: file.slice(at + 8) } : null;
    }
    at += 8 + size + (size % 2);
  }
  return null;
}
