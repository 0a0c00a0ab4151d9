// Guesses what the blocks that malloc handed out are for, and which Java objects own them.

import { type Address, rangeAt, sizeOf, WORD } from '../../base/address.js';
import { forHint, probe } from '../../base/errors.js';
import type { Task } from '../../base/task.js';
import { demangle } from '../../formats/elf/demangle.js';
import { heapSourceOf } from '../../hotspot/heap/heap-source.js';
import { objectReader } from '../../hotspot/oops/readers.js';
import type { JavaClass } from '../../java/classes.js';
import { CHUNK, chunkSize } from '../../process/malloc/arenas.js';
import type { Vm } from '../../typedb/vm.js';
import { instancesOf } from '../heap/find-objects.js';
import { mallocUse, type SizeClass } from './malloc-use.js';
import { ownershipOf } from './owners.js';

const SHOWN_CHARACTERS = 40;
const LEAST_CHARACTERS = 8;
/** The offset of `state` in zlib's z_stream. The state starts with a pointer back to its stream, which identifies it. */
const ZLIB_STATE = 56;
/** With NMT, the VM's blocks start after a header of this size. */
const NMT_HEADER = 16;

function hintAt(vm: Vm, block: Address, size: number): string | undefined {
  const { image } = vm;
  const memory = vm.memory.scanning;
  const first = memory.word(block);
  const pointsBack = (pointer: Address, offset: number): boolean =>
    image.mayBeMalloced(pointer) && probe(() => memory.word(pointer + offset)) === block;
  if (pointsBack(first, ZLIB_STATE) || (size > ZLIB_STATE + WORD && pointsBack(memory.word(block + ZLIB_STATE), 0)))
    return 'a zlib stream';
  const name = image.isMapped(first) ? image.libraryAt(first)?.symbolAt(first)?.name : undefined;
  if (name?.startsWith('_ZTV')) return demangle(name).replace('vtable for', 'the C++ class');
  if (vm.memory.hidesContents) return undefined;
  const text =
    /^[ -~\t\r\n]*/.exec(memory.bytes(block, Math.min(SHOWN_CHARACTERS, size - WORD)).toString('latin1'))?.[0] ?? '';
  return text.length >= LEAST_CHARACTERS ? `text: ${text}` : undefined;
}

/** Guesses what the chunks of one size are, by a majority of the later samples. Also returns one such chunk. */
export function hintFor(vm: Vm, { samples, size }: SizeClass): { sample: Address; hint?: string } {
  const guesses = samples
    .slice(-5)
    .reverse()
    .map((sample) => ({
      sample,
      hint: forHint(
        () =>
          hintAt(vm, sample, size) ??
          (size > 2 * NMT_HEADER + WORD ? hintAt(vm, sample + NMT_HEADER, size - NMT_HEADER) : undefined),
      ),
    }));
  const kindOfHint = ({ hint }: { hint?: string }): string | undefined => hint?.replace(/^text:.*/s, 'text');
  const votes = (guess: { hint?: string }): number =>
    guesses.filter((other) => kindOfHint(other) === kindOfHint(guess)).length;
  return guesses.reduce((best, guess) => (votes(guess) > votes(best) ? guess : best));
}

/** The names that Java code gives to a long that holds a pointer. */
const POINTER_FIELD = /addr|ptr|pointer|handle|peer|native|^(jzfile|ctx|context|ref)$/i;
/** How much of a block is searched for pointers. A structure mostly has them near its start. */
const SCANNED_BYTES = 256;
const DEEPEST = 2;
const MOST_BLOCKS = 2_000_000;

/**
 * The field paths from an instance to the longs that may be pointers. A Deflater or an Inflater keeps its pointer in a
 * helper object.
 */
export function pointerPaths(type: JavaClass): string[][] {
  if (/ZStreamRef$/.test(type.name)) return [];
  if (type.name.startsWith('java.util.zip.') && type.field('zsRef')) return [['zsRef', 'address']];
  return type.instanceFields
    .filter(({ name, signature, isInjected }) => signature === 'J' && !isInjected && POINTER_FIELD.test(name))
    .map(({ name }) => [name]);
}

/** For each size, how many chunks the instances of each class point to, directly or through other blocks. */
export function javaHolders(vm: Vm, task: Task): Map<number, Map<string, number>> {
  const memory = vm.memory.scanning;
  const objects = objectReader(vm, task);
  const malloced = ownershipOf(vm, task).ranges.get('malloc') ?? [];
  const sizes = new Set(mallocUse(vm, task).sizes.map(({ size }) => size));
  const mmapped = new Map(ownershipOf(vm, task).mmappedChunks.map((chunk) => [chunk.start, sizeOf(chunk)]));
  const holders = new Map<number, Map<string, number>>();
  const seen = new Set<Address>();
  const hold = (pointer: Address, name: string, depth: number): void => {
    if (
      pointer % CHUNK.alignment !== 0 ||
      !rangeAt(malloced, pointer) ||
      seen.has(pointer) ||
      seen.size === MOST_BLOCKS
    )
      return;
    seen.add(pointer);
    const size = [0, NMT_HEADER]
      .map((header) => pointer - header - CHUNK.data)
      .map((chunk) => mmapped.get(chunk) ?? chunkSize(memory, chunk))
      .find((each) => sizes.has(each));
    if (size === undefined) return;
    const counts = holders.get(size) ?? new Map<string, number>();
    holders.set(size, counts.set(name, (counts.get(name) ?? 0) + 1));
    for (let offset = 0; depth < DEEPEST && offset < Math.min(SCANNED_BYTES, size - 2 * CHUNK.data); offset += WORD)
      hold(memory.word(pointer + offset), name, depth + 1);
  };
  const paths = new Map<JavaClass, string[][]>(
    objects.classes.loaded.map((type) => [type, forHint(() => pointerPaths(type)) ?? []]),
  );
  const types = [...paths].flatMap(([type, own]) => (own.length > 0 ? type : []));
  for (const { address, type } of instancesOf(heapSourceOf(vm), types, task)) {
    for (const path of paths.get(type) ?? []) {
      const holder = path.length === 1 ? address : objects.reference(address, path[0]);
      if (holder !== 0) forHint(() => hold(Number(objects.primitive(holder, path[path.length - 1])), type.name, 0));
    }
  }
  return holders;
}
