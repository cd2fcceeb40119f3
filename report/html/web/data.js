// The data that evtap computed. Times are nanoseconds on the trace's clock.

/** @type {Map<string, unknown>} */
const parsed = new Map();

/**
 * A part's data, parsed on first use. "totals" is what `evtap totals --json` prints, with only
 * the first rows of each table.
 * @param {string} name
 * @returns {unknown}
 */
export function section(name) {
  if (!parsed.has(name)) {
    parsed.set(name, JSON.parse(document.getElementById(`${name}-data`)?.textContent ?? "null"));
  }
  return parsed.get(name);
}

/**
 * Calls `readOne` until it has taken all the numbers that json_packed() wrote. They are decoded as
 * it asks: an array of millions would have the browser collect garbage just as the page opens.
 * @param {string} base64
 * @param {(next: () => number) => void} readOne
 */
export function readAll(base64, readOne) {
  const bytes = atob(base64);
  let at = 0;
  const next = () => {
    let byte = bytes.charCodeAt(at++);
    let value = byte & 127;
    for (let scale = 128; byte > 127; scale *= 128) {
      byte = bytes.charCodeAt(at++);
      value += (byte & 127) * scale;
    }
    return value;
  };
  while (at < bytes.length) readOne(next);
}

/** @param {string} base64 */
export function unpack(base64) {
  const numbers = new Float64Array(base64.length);
  let count = 0;
  readAll(base64, (next) => {
    numbers[count++] = next();
  });
  return numbers.slice(0, count);
}

/**
 * Rows of `width` numbers, as columns. The first is a time, written as its rise since the row before.
 * @param {string} base64
 * @param {number} width
 */
export function unpackRows(base64, width) {
  const numbers = unpack(base64);
  const columns = Array.from({ length: width }, () => new Float64Array(numbers.length / width));
  numbers.forEach((number, i) => {
    columns[i % width][Math.floor(i / width)] = number;
  });
  for (let i = 1; i < columns[0].length; i++) columns[0][i] += columns[0][i - 1];
  return columns;
}

/**
 * The first index at which a rising array is at least `value`; its length if there is none.
 * @param {ArrayLike<number>} array
 * @param {number} value
 */
export function lowerBound(array, value) {
  let low = 0;
  for (let high = array.length; low < high; ) {
    const middle = (low + high) >>> 1;
    if (array[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * @typedef {object} Frame
 * @property {string} title
 * @property {string} period
 * @property {string} source
 * @property {string} firstView
 * @property {boolean} isHeapProfile the log is a .hp file
 * @property {string[]} warnings
 * @property {number} start
 * @property {number} end
 * @property {number | null} unixAtZero
 * @property {number} bucketsStart
 * @property {number} bucket
 * @property {boolean} knowsBusy the log has the scheduler's events, or spans
 * @property {boolean} knowsStopped it has collections
 * @property {number[]} busy thousandths of each bucket, as are the next two
 * @property {number[]} stopped
 * @property {number[]} lost
 */
export const frame = /** @type {Frame} */ (section("frame"));
