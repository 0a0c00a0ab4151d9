export type NumberArray = Uint8Array | Uint16Array | Int32Array | Uint32Array | Float64Array;

const BLOCK_BITS = 16;
export const BLOCK_LENGTH = 1 << BLOCK_BITS;

/** A flat array that may still be on disk, and is read a block at a time. Pages that are never read cost nothing. */
export class Column<T extends NumberArray> {
  readonly length: number;
  private readonly isMissing: Uint8Array;
  private missingCount: number;

  /** `fill` puts one block into the array. Without it, the array is whole. */
  constructor(
    private readonly array: T,
    private readonly fill?: (block: number) => void,
  ) {
    this.length = array.length;
    this.isMissing = new Uint8Array(Math.ceil(array.length / BLOCK_LENGTH) + 1).fill(fill ? 1 : 0, 0, -1);
    this.missingCount = fill ? this.isMissing.length - 1 : 0;
  }

  get all(): T {
    return this.missingCount === 0 ? this.array : this.between(0, this.length);
  }

  /** The array, with this entry in it. Indexing it at the caller keeps each place to one kind of array, which is faster. */
  around(index: number): T {
    if (this.missingCount > 0 && this.isMissing[index >>> BLOCK_BITS]) this.load(index >>> BLOCK_BITS);
    return this.array;
  }

  /** The array, with these entries in it. */
  between(start: number, end: number): T {
    for (let block = start >>> BLOCK_BITS; this.missingCount > 0 && block * BLOCK_LENGTH < end; block++)
      if (this.isMissing[block]) this.load(block);
    return this.array;
  }

  private load(block: number): void {
    this.fill?.(block);
    this.isMissing[block] = 0;
    this.missingCount--;
  }
}

export type Arrays = Readonly<Record<string, NumberArray>>;
export type ColumnsOf<A extends Arrays> = { readonly [Name in keyof A]: Column<A[Name]> };

export const columnsOf = <A extends Arrays>(arrays: A): ColumnsOf<A> =>
  Object.fromEntries(Object.entries(arrays).map(([name, array]) => [name, new Column(array)])) as ColumnsOf<A>;

/** The first index of a sorted array whose entry is not below the value. */
export function lowerBound(sorted: ArrayLike<number>, value: number): number {
  let low = 0;
  for (let high = sorted.length; low < high; ) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Gives large arrays' memory back without waiting for a collection: a port that is closed drops what it is sent. */
export function freeNow(...arrays: readonly NumberArray[]): void {
  const { port1 } = new MessageChannel();
  port1.close();
  port1.postMessage(
    undefined,
    arrays.map(({ buffer }) => buffer as ArrayBuffer),
  );
}

/** A typed array's own `filter` gathers its result in the JavaScript heap. */
export function selected(numbers: Int32Array, isWanted: (number: number, index: number) => boolean): Int32Array {
  const found = new Int32Array(numbers.length);
  let count = 0;
  for (let index = 0; index < numbers.length; index++)
    if (isWanted(numbers[index], index)) found[count++] = numbers[index];
  return found.subarray(0, count);
}
