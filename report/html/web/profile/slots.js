// Counts by time and by key, as slots.c wrote them.
import { lowerBound, unpack } from "evtap/data.js";
import { covered } from "evtap/state.js";

export class Slots {
  /**
   * @param {{slots: string, slotNs: number}} packed
   * @param {number} width how many counts a key has
   */
  constructor(packed, width) {
    this.numbers = unpack(packed.slots);
    this.ns = packed.slotNs;
    this.width = width;
    /** @type {number[]} */
    this.times = [];
    /** @type {number[]} */
    this.starts = [];
    for (let at = 0; at < this.numbers.length; at += 2 + this.numbers[at + 1] * (1 + width)) {
      this.times.push(this.numbers[at]);
      this.starts.push(at + 2);
    }
  }

  /**
   * @param {number} slot
   * @param {(key: number, at: number) => void} take gets where in `numbers` the key's counts are
   */
  each(slot, take) {
    for (let at = this.starts[slot], left = this.numbers[at - 1]; left > 0; left--, at += 1 + this.width) take(this.numbers[at], at + 1);
  }

  /**
   * Each count's sums by key, over the selection.
   * @param {number} keys
   */
  sums(keys) {
    const sums = Array.from({ length: this.width }, () => new Float64Array(keys));
    const [from, to] = covered();
    for (let slot = lowerBound(this.times, from); this.times[slot] <= to; slot++) {
      this.each(slot, (key, at) => {
        for (let i = 0; i < this.width; i++) sums[i][key] += this.numbers[at + i];
      });
    }
    return sums;
  }
}
