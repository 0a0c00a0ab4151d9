// Memory outside the heap that java.nio buffers and memory segments stand for.

import { type Address, hex, type Range } from '../../base/address.js';
import { ImageError } from '../../base/errors.js';
import { mergeRanges, subtract, totalSize } from '../../base/ranges.js';
import { resolveOnceWithProblems } from '../../base/resolver.js';
import type { Task } from '../../base/task.js';
import { Instance } from '../../java/instance.js';
import type { ObjectReader } from '../../java/object-reader.js';
import { instancesOf } from '../heap/find-objects.js';
import { objectGraph } from '../heap/graph/build-graph.js';
import { HolderPaths } from '../heap/paths/holder-paths.js';
import { isDump, type JavaImage, javaHeapOf } from '../image.js';

export interface NativeBuffer extends Range {
  readonly object: Address;
  /** A `wrapped` buffer is over memory that native code or Unsafe allocated, and that nothing frees with it. */
  readonly kind: 'direct' | 'mapped' | 'wrapped' | 'segment';
  /**
   * Set if the object is the cleanup action that will free the memory. That outlives the buffers and segments over the
   * memory.
   */
  readonly isCleanup?: true;
}

export interface BufferUse {
  readonly owner: string;
  readonly kind: NativeBuffer['kind'];
  count: number;
  bytes: number;
  readonly sample: Address;
}

export const UNREACHABLE = '(unreachable: freed after the next collections)';
const USER_ADDRESSES = 2 ** 48;
const ARENA_CLEANUP = 'jdk/internal/foreign/MemorySessionImpl$ResourceList$ResourceCleanup';
const DEALLOCATOR = 'java/nio/DirectByteBuffer$Deallocator';
const SEGMENT = 'jdk/internal/foreign/NativeMemorySegmentImpl';
/** Where ranges overlap, the kinds that own their memory come before those that may be views of it. */
const PRECEDENCE: readonly NativeBuffer['kind'][] = ['direct', 'mapped', 'segment', 'wrapped'];

/**
 * Whether a Cleaner has run. sun.misc.Cleaner then points `next` at itself, and JDK 26's BufferCleaner has dropped its
 * node.
 */
function hasRun(objects: ObjectReader, cleaner: Address): boolean {
  if (objects.has(cleaner, 'node')) return objects.reference(cleaner, 'node') === 0;
  return objects
    .classOf(cleaner)
    .fields.some(({ name, offset }) => name === 'next' && objects.referenceIn(cleaner, offset) === cleaner);
}

function ofBuffer(objects: ObjectReader, object: Address): NativeBuffer | undefined {
  const start = Number(objects.primitive(object, 'address'));
  const range = { object, start, end: start + Number(objects.primitive(object, 'capacity')) };
  const cleaner = objects.reference(object, 'cleaner');
  if (cleaner === 0) return objects.reference(object, 'att') === 0 ? { ...range, kind: 'wrapped' } : undefined;
  if (hasRun(objects, cleaner)) return undefined;
  return { ...range, kind: objects.reference(object, 'fd') === 0 ? 'direct' : 'mapped' };
}

function ofSegment(objects: ObjectReader, object: Address): NativeBuffer | undefined {
  const scope = objects.reference(object, 'scope');
  // A segment's scope has a negative state once its arena is closed.
  if (scope !== 0 && objects.has(scope, 'state') && Number(objects.primitive(scope, 'state')) < 0) return undefined;
  const start = Number(objects.primitive(object, 'min'));
  return { object, start, end: start + Number(objects.primitive(object, 'length')), kind: 'segment' };
}

function ofDeallocator(objects: ObjectReader, object: Address): NativeBuffer {
  const start = Number(objects.primitive(object, 'address'));
  return { object, start, end: start + Number(objects.primitive(object, 'capacity')), kind: 'direct', isCleanup: true };
}

/**
 * Reads the cleanup action of an arena's block. It is of an anonymous class, which has captured the block's address and
 * size.
 */
function ofArenaCleanup(objects: ObjectReader, object: Address): NativeBuffer | undefined {
  const longs = objects.classOf(object).fields.filter(({ signature, isStatic }) => signature === 'J' && !isStatic);
  const [start, size] = [/buf|addr|base/i, /size/i]
    .map((pattern) => longs.find(({ name }) => pattern.test(name)))
    .map((field) => field && Number(objects.primitive(object, field.name)));
  return start && size ? { object, start, end: start + size, kind: 'segment', isCleanup: true } : undefined;
}

const READERS: Readonly<Record<string, (objects: ObjectReader, object: Address) => NativeBuffer | undefined>> = {
  'java/nio/DirectByteBuffer': ofBuffer,
  [SEGMENT]: ofSegment,
  [DEALLOCATOR]: ofDeallocator,
  [ARENA_CLEANUP]: ofArenaCleanup,
};

/** Every buffer and segment in the heap, including garbage and slices of segments. Slices of buffers are left out. */
export const nativeBuffers = resolveOnceWithProblems((image: JavaImage, task): NativeBuffer[] => {
  const heap = javaHeapOf(image);
  const objects = heap.objects(task);
  // A segment can be declared to span all addresses.
  const isMapped = (address: Address): boolean =>
    isDump(image) ? address > 0 && address < USER_ADDRESSES : image.image.isMapped(address);
  const readers = new Map(
    objects.classes.loaded.flatMap((type) =>
      Object.entries(READERS).flatMap(([name, read]) =>
        !type.isArray && type.extends(name) ? [[type, read] as const] : [],
      ),
    ),
  );
  const buffers: NativeBuffer[] = [];
  for (const { address, type } of instancesOf(heap, [...readers.keys()], task)) {
    const buffer = task.attempt(`the ${type.name} at ${hex(address)}`, () => readers.get(type)?.(objects, address));
    if (buffer && buffer.end > buffer.start && isMapped(buffer.start) && isMapped(buffer.end - 1)) buffers.push(buffer);
  }
  return buffers;
});

/** Pairs each buffer with the number of its bytes that no earlier one has counted. */
function withoutOverlaps(buffers: readonly NativeBuffer[]): [NativeBuffer, number][] {
  const counted: [NativeBuffer, number][] = [];
  let covered: Range[] = [];
  for (const kind of [...PRECEDENCE, 'cleanup']) {
    const own = buffers
      .filter((buffer) => (buffer.isCleanup ? 'cleanup' : buffer.kind) === kind)
      .sort((a, b) => a.start - b.start || b.end - a.end);
    let reach = 0;
    for (const buffer of own) {
      const parts = subtract([{ start: Math.max(reach, buffer.start), end: buffer.end }], covered);
      if (parts.length > 0) counted.push([buffer, totalSize(parts)]);
      reach = Math.max(reach, buffer.end);
    }
    covered = mergeRanges([...covered, ...own]);
  }
  return counted;
}

/** The buffers grouped by what holds them, most bytes first. */
export function bufferUse(image: JavaImage, task: Task): BufferUse[] {
  const all = nativeBuffers(image, task);
  if (all.length === 0) return [];
  const graph = objectGraph(javaHeapOf(image), task);
  const names = new HolderPaths(graph, task);
  // A view that is garbage is left out, since its memory may have been freed.
  const isPresent = ({ kind, object, isCleanup }: NativeBuffer): boolean => {
    if (!isCleanup) return kind === 'direct' || kind === 'mapped' || graph.isLive(object);
    // A Deallocator that has already run is held only by its buffer.
    if (!graph.isLive(object)) return false;
    const holder = graph.previous[graph.nodeAt(object)];
    return kind === 'segment' || holder === graph.root || !hasRun(graph.objects, graph.addressOf(holder));
  };
  const present = all.filter(isPresent);
  const uses = new Map<string, BufferUse>();
  for (const [{ object, kind, isCleanup }, bytes] of withoutOverlaps(present)) {
    // For a block of an open arena, the object is the cleanup action, which the arena holds in a linked list.
    const name = names.chainNameOf(graph.nodeAt(object));
    const isLeftToCleaner = isCleanup && (kind === 'direct' || /Cleaner/.test(name ?? ''));
    const owner = (!isLeftToCleaner && name) || UNREACHABLE;
    const use = uses.get(`${kind} ${owner}`) ?? { owner, kind, count: 0, bytes: 0, sample: object };
    uses.set(`${kind} ${owner}`, use);
    use.count++;
    use.bytes += bytes;
  }
  return [...uses.values()].sort((a, b) => b.bytes - a.bytes);
}

/** The JDK's own count of the bytes in direct buffers, which -XX:MaxDirectMemorySize bounds. It needs no walk of the heap. */
export function directBufferBytes(image: JavaImage, task: Task): number {
  const objects = javaHeapOf(image).objects(task);
  const bits = objects.classes.loaded.find(({ internalName }) => internalName === 'java/nio/Bits');
  if (!bits) return 0;
  const [field] = ['TOTAL_CAPACITY', 'totalCapacity', 'reservedMemory'].flatMap((wanted) =>
    bits.fields.filter(({ name }) => name === wanted),
  );
  if (!field) throw new ImageError('unsupported', 'java.nio.Bits has no known count of direct buffers');
  if (field.signature === 'J') return Number(objects.primitiveIn(bits.mirror, field.offset, 'J'));
  const counter = objects.referenceIn(bits.mirror, field.offset);
  return counter && new Instance(objects, counter).boxedNumber('value');
}
