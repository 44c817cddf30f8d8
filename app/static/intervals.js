// Searching intervals that are in order and never overlap.

/** The index of the first interval that ends after `time`, or the number of intervals. */
export function indexAfter(intervals, time) {
  let [low, high] = [0, intervals.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (intervals[middle].end > time) high = middle;
    else low = middle + 1;
  }
  return low;
}

export function intervalAt(intervals, time) {
  const next = intervals[indexAfter(intervals, time)];
  return next?.start <= time ? next : null;
}

export const intervalsWithin = (intervals, start, end) =>
  intervals.slice(indexAfter(intervals, start), indexAfter(intervals, end) + 1);
