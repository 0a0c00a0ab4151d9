// A hash table in typed arrays. A Map ends at 2^24 entries, and allocates for each key that is no small integer.

/** Maps whole numbers, from 0 up to 2^53, to numbers. */
export class NumberTable {
  size = 0;
  /** Each slot has a key plus 1, and then its value. An empty one has 0. */
  private slots: Float64Array;

  /** It has room for `expected` entries before it must grow. That is a power of two. */
  constructor(expected: number = 1 << 7) {
    this.slots = new Float64Array(4 * expected);
  }

  get(key: number): number | undefined {
    const at = this.find(key);
    return this.slots[at] === 0 ? undefined : this.slots[at + 1];
  }

  set(key: number, value: number): void {
    if (4 * this.size >= this.slots.length) this.grow();
    const at = this.find(key);
    if (this.slots[at] === 0) this.size++;
    this.slots[at] = key + 1;
    this.slots[at + 1] = value;
  }

  *keys(): Generator<number> {
    for (let at = 0; at < this.slots.length; at += 2) if (this.slots[at] !== 0) yield this.slots[at] - 1;
  }

  private find(key: number): number {
    const { slots } = this;
    const mask = slots.length - 1;
    const mixed = Math.imul(key ^ Math.imul(key / 0x1_0000_0000, 0x85ebca77), 0x9e3779b1);
    let at = (2 * (mixed ^ (mixed >>> 15))) & mask;
    while (slots[at] !== 0 && slots[at] !== key + 1) at = (at + 2) & mask;
    return at;
  }

  private grow(): void {
    const old = this.slots;
    this.slots = new Float64Array(2 * old.length);
    this.size = 0;
    for (let at = 0; at < old.length; at += 2) if (old[at] !== 0) this.set(old[at] - 1, old[at + 1]);
  }
}
