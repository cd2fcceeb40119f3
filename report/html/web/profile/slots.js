// Counts by time and by key, as slots.c wrote them.
import { lowerBound, unpack } from "evtap/data.js";
import { covered } from "evtap/state.js";

export class Slots {
  /**
   * @param {{slots: string}} packed
   * @param {number} width how many counts a key has
   */
  constructor(packed, width) {
    this.numbers = unpack(packed.slots);
    this.width = width;
    /** @type {number[]} the time of each slot's first sample */
    this.firsts = [];
    /** @type {number[]} */
    this.lasts = [];
    /** @type {number[]} */
    this.starts = [];
    for (let at = 0; at < this.numbers.length; at += 3 + this.numbers[at + 2] * (1 + width)) {
      this.firsts.push(this.numbers[at]);
      this.lasts.push(this.numbers[at] + this.numbers[at + 1]);
      this.starts.push(at + 3);
    }
    this.times = this.firsts.map((first, slot) => (first + this.lasts[slot]) / 2);
    /** The longest slot. */
    this.ns = this.firsts.reduce((most, first, slot) => Math.max(most, this.lasts[slot] - first), 0);
  }

  /**
   * The first slot whose middle is in a period, and the one after the last.
   * @param {number} from
   * @param {number} to
   */
  between(from, to) {
    return [lowerBound(this.times, from), lowerBound(this.times, to + 0.5)];
  }

  /**
   * Whether an edge of a period lies inside a slot, so that its sums are not exactly those of the period.
   * @param {number} from
   * @param {number} to
   */
  isCutBy(from, to) {
    return [from, to + 0.5].some((edge) => this.firsts[lowerBound(this.lasts, edge)] < edge);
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
    for (let [slot, end] = this.between(...covered()); slot < end; slot++) {
      this.each(slot, (key, at) => {
        for (let i = 0; i < this.width; i++) sums[i][key] += this.numbers[at + i];
      });
    }
    return sums;
  }
}
