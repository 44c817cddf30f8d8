// The fast Fourier transform: radix 2, in place, of one size.

export const SIZE = 256;

const BITS = Math.log2(SIZE);
const REVERSED = Uint16Array.from({ length: SIZE }, (_, i) =>
  parseInt([...i.toString(2).padStart(BITS, "0")].reverse().join(""), 2),
);
const COS = Float32Array.from({ length: SIZE / 2 }, (_, i) => Math.cos((2 * Math.PI * i) / SIZE));
const SIN = Float32Array.from({ length: SIZE / 2 }, (_, i) => -Math.sin((2 * Math.PI * i) / SIZE));
const [real, imaginary, power] = [SIZE, SIZE, SIZE / 2].map((length) => new Float32Array(length));

/** The power in each of SIZE / 2 bands, for up to SIZE samples. The next call overwrites it. */
export function powerSpectrum(samples) {
  real.fill(0);
  imaginary.fill(0);
  for (let i = 0; i < samples.length; i++) real[REVERSED[i]] = samples[i];
  for (let half = 1; half < SIZE; half *= 2) {
    const stride = SIZE / (2 * half);
    for (let first = 0; first < SIZE; first += 2 * half) {
      for (let a = first, b = first + half, turn = 0; a < first + half; a++, b++, turn += stride) {
        const x = real[b] * COS[turn] - imaginary[b] * SIN[turn];
        const y = real[b] * SIN[turn] + imaginary[b] * COS[turn];
        real[b] = real[a] - x;
        imaginary[b] = imaginary[a] - y;
        real[a] += x;
        imaginary[a] += y;
      }
    }
  }
  for (let band = 0; band < power.length; band++) power[band] = real[band] ** 2 + imaginary[band] ** 2;
  return power;
}
