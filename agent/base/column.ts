// Helpers for the large typed arrays that have an entry for each object.

export type NumberArray = Uint8Array | Uint16Array | Int32Array | Uint32Array | Float64Array;

/** A Buffer's search counts in 31 bits. */
const SEARCHED_AT_ONCE = 1 << 28;
const BLOCK_BITS = 16;
export const BLOCK_LENGTH = 1 << BLOCK_BITS;

/**
 * A typed array whose contents may still be on disk. It is allocated whole, which takes no memory until it is written, and
 * is filled a block at a time as its entries are asked for.
 */
export class Column<T extends NumberArray> {
  readonly length: number;
  private readonly isMissing: Uint8Array;
  private missingCount: number;

  /** `fill` reads one block into the array. Without `fill`, the array already has all its contents. */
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

  /**
   * Loads the block that has this entry, and gives the whole array: write `column.around(i)[i]`. If the indexing were done
   * here, this one place would see every kind of typed array, and V8 would make it slow.
   */
  around(index: number): T {
    if (this.missingCount > 0 && this.isMissing[index >>> BLOCK_BITS]) this.load(index >>> BLOCK_BITS);
    return this.array;
  }

  /** Loads the entries from `start` up to `end`, and gives the whole array. */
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

export const wholeArrays = <A extends Arrays>(columns: ColumnsOf<A>): A =>
  Object.fromEntries(Object.entries(columns).map(([name, column]) => [name, column.all])) as A;

/** An array of zeros that other threads can read without a copy. */
export const sharedArray = <T extends NumberArray>(
  Type: { new (buffer: ArrayBufferLike): T; readonly BYTES_PER_ELEMENT: number },
  length: number,
): T => new Type(new SharedArrayBuffer(length * Type.BYTES_PER_ELEMENT));

/**
 * Like `target.set(source, at)`, for arrays of one type. Into shared memory `set` copies byte by byte unless both ends are aligned
 * alike, which takes 20 times as long. A Buffer's `fill` is a plain memcpy.
 */
export function copyInto<T extends NumberArray>(target: T, source: T, at: number): void {
  if (source.length === 0) return;
  const bytesOf = ({ buffer, byteOffset, byteLength }: NumberArray): Buffer =>
    Buffer.from(buffer, byteOffset, byteLength);
  bytesOf(target.subarray(at, at + source.length)).fill(bytesOf(source));
}

/** Arrays of one type, end to end. */
export function concatenated<T extends NumberArray>(Type: new (length: number) => T, parts: readonly T[]): T {
  const whole = new Type(parts.reduce((sum, { length }) => sum + length, 0));
  let at = 0;
  for (const part of parts) {
    whole.set(part, at);
    at += part.length;
  }
  return whole;
}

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

/**
 * Frees the memory of large arrays at once, without waiting for a garbage collection. It transfers their buffers to a
 * closed port, which drops them. The arrays are empty afterwards. From then on V8 checks every typed array of this
 * thread at each use, so call it only for much memory.
 */
export function freeNow(...arrays: readonly NumberArray[]): void {
  const { port1 } = new MessageChannel();
  port1.close();
  port1.postMessage(
    undefined,
    arrays.map(({ buffer }) => buffer as ArrayBuffer),
  );
}

/** Like `filter`, which on a typed array would gather its result in the JavaScript heap and could overflow that. */
export function selected(numbers: Int32Array, isWanted: (number: number, index: number) => boolean): Int32Array {
  const found = new Int32Array(numbers.length);
  let count = 0;
  for (let index = 0; index < numbers.length; index++)
    if (isWanted(numbers[index], index)) found[count++] = numbers[index];
  return found.subarray(0, count);
}

/** Every index at which an array has a value. A Buffer's search is several times quicker than a typed array's. */
export function indexesOf(array: Uint16Array | Int32Array, value: number): number[] {
  const { buffer, byteOffset, BYTES_PER_ELEMENT: width } = array;
  const wanted = new Uint8Array(Int32Array.of(value).buffer, 0, width);
  const found: number[] = [];
  for (let first = 0; first < array.length; first += SEARCHED_AT_ONCE) {
    const bytes = Buffer.from(
      buffer,
      byteOffset + width * first,
      width * Math.min(SEARCHED_AT_ONCE, array.length - first),
    );
    for (let at = bytes.indexOf(wanted); at >= 0; at = bytes.indexOf(wanted, at + 1))
      if (at % width === 0) found.push(first + at / width);
  }
  return found;
}
