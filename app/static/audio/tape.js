// What the microphone has given so far. It has a Blob's `size` and `slice`, but can grow.

export class Tape {
  #blocks = []; // all of one length
  size = 0;

  append(block) {
    this.#blocks.push(block);
    this.size += block.byteLength;
  }

  slice(from = 0, to = this.size) {
    const length = this.#blocks[0]?.byteLength ?? 1;
    const first = Math.floor(from / length);
    return new Blob(this.#blocks.slice(first, Math.ceil(to / length))).slice(
      from - first * length,
      to - first * length,
    );
  }
}
