// The server's `{ code, detail }`, over HTTP or a stream, as an error.

import { Mistake } from "../tasks.js";

const MISTAKES = ["no_audio", "too_large", "unsupported_audio", "invalid_option", "invalid_text"];

export const refusal = ({ code, detail }) =>
  Object.assign(new (MISTAKES.includes(code) ? Mistake : Error)(detail), { code });
