// Triage rules about memory outside the heap: direct buffers and malloc.

import { forHint } from '../../../base/errors.js';
import { MIB } from '../../../base/figures.js';
import { groupsOf } from '../../../base/groups.js';
import { Task } from '../../../base/task.js';
import { heapSourceOf } from '../../../hotspot/heap/heap-source.js';
import { numericFlag } from '../../../hotspot/runtime/flags/flags.js';
import { directMemoryLimit } from '../../../java/system.js';
import { instancesOf } from '../../heap/find-objects.js';
import { objectGraph } from '../../heap/graph/build-graph.js';
import { HolderPaths } from '../../heap/paths/holder-paths.js';
import { isDump, type JavaImage, javaHeapOf } from '../../image.js';
import { allocatorOf } from '../../memory/allocator.js';
import { bufferUse, directBufferBytes, UNREACHABLE } from '../../memory/buffers.js';
import { footprintOf, sizesOf } from '../../memory/footprint.js';
import { hintFor, javaHolders } from '../../memory/malloc-hints.js';
import { type MallocUse, mallocUse } from '../../memory/malloc-use.js';
import { isDropped, openZlibStreams, ownersOfUnowned } from '../../memory/native-owners.js';
import { temporaryBuffers } from '../../memory/temporary-buffers.js';
import { busiestCaller } from '../../vm/calls.js';
import { type Cause, findingIf, type Severity, type TriageFinding } from '../findings.js';
import { cannotCheck, type Rule, severityOf, type TriageInput } from '../rule.js';

const LEAST_BUFFERS = 64 * MIB;
/** As shares of -XX:MaxDirectMemorySize. */
const BUFFERS_OF_LIMIT = { high: 0.9, medium: 0.75 } as const;
/** Less than this in malloc is no finding, since a JVM's own compilers and collector can take nearly as much. */
const LEAST_MALLOC = 128 * MIB;
/** The share of the resident memory from which a category is worth a finding. */
const LARGE_SHARE = 1 / 3;

/** A heap dump knows only of the objects and the direct buffers. */
const residentBytes = (image: JavaImage, task: Task): number =>
  isDump(image)
    ? javaHeapOf(image).usedBytes + directBufferBytes(image, task)
    : footprintOf(image, task).categories.reduce((sum, { resident }) => sum + resident, 0);

const bufferLimitOf = (image: JavaImage, task: Task): number | undefined =>
  isDump(image)
    ? directMemoryLimit(javaHeapOf(image).objects(task))
    : numericFlag(image, 'MaxDirectMemorySize') || numericFlag(image, 'MaxHeapSize');

function severityOfSize({ image, task }: TriageInput, bytes: number, least: number): Severity | undefined {
  if (bytes < least) return undefined;
  return bytes >= LARGE_SHARE * residentBytes(image, task) ? 'medium' : 'low';
}

/** What takes most of the process's memory is why its container is full. */
const containerFilledBy = ({ image, task }: TriageInput, bytes: number): string[] =>
  bytes > residentBytes(image, task) / 2 ? ['container'] : [];

export const DIRECT_BUFFERS: Rule = {
  name: 'direct buffers',
  stage: 'graph',
  examine(input) {
    const { image, task } = input;
    const bytes = directBufferBytes(image, task);
    const limit = bufferLimitOf(image, task);
    if (limit === undefined) throw cannotCheck('this dump does not have their limit');
    const cached = temporaryBuffers(image, task);
    const total = bytes + cached.uncounted;
    const severity = severityOf(bytes / limit, BUFFERS_OF_LIMIT) ?? severityOfSize(input, total, LEAST_BUFFERS);
    if (cached.bytes > total / 2)
      return findingIf(severity, 'temporary-buffers', () => ({
        figures: { bytes: cached.bytes, buffers: cached.count, limit: cached.uncounted > 0 ? undefined : limit },
        next: ['footprint', '--by', 'buffers'],
        explains: ['direct buffers', ...containerFilledBy(input, total)],
      }));
    return findingIf(severity, 'direct-buffers', () => {
      const top = bufferUse(image, task).find(({ kind }) => kind === 'direct');
      return {
        figures: { used: bytes, limit, largestGroup: top && { count: top.count, bytes: top.bytes } },
        cause: { holder: top?.owner === UNREACHABLE ? undefined : top?.owner },
        next: ['footprint', '--by', 'buffers'],
        explains: ['direct buffers', ...containerFilledBy(input, total)],
      };
    });
  },
};

/** The Java class whose instances point to a third of these bytes or more. */
function javaOwners(
  { vm, task }: TriageInput,
  bytes: number,
): { cause: Cause; bytes: number; count: number } | undefined {
  const totals = new Map<string, number>();
  // The holders are only a hint. If some objects cannot be read, no figure becomes wrong.
  for (const [size, counts] of forHint(() => javaHolders(vm, Task.forHint(task.progress))) ?? [])
    for (const [name, count] of counts)
      if (!name.startsWith('java.nio.')) totals.set(name, (totals.get(name) ?? 0) + size * count);
  const [name, held] = [...totals].sort(([, a], [, b]) => b - a).at(0) ?? ['', 0];
  if (held < LARGE_SHARE * bytes) return undefined;
  const graph = objectGraph(heapSourceOf(vm), task);
  const names = new HolderPaths(graph, task);
  const types = graph.objects.classes.loaded.filter((type) => type.name === name);
  const places = Array.from(instancesOf(heapSourceOf(vm), types, task), ({ address }) =>
    isDropped(graph, graph.nodeAt(address)) ? undefined : names.chainNameOf(graph.nodeAt(address)),
  );
  const [[place, there]] = groupsOf(places, (each) => each);
  const maker = busiestCaller(vm, (call) => call === `${name}.<init>`, there.length);
  return { cause: { class: name, holder: place, maker }, bytes: held, count: there.length };
}

function inUse(input: TriageInput, { sizes }: MallocUse): TriageFinding[] {
  const { vm, task } = input;
  const buffers = directBufferBytes(vm, task) + temporaryBuffers(vm, task).uncounted;
  const bytes = sizes.reduce((sum, { size, count }) => sum + size * count, -buffers);
  return findingIf(severityOfSize(input, bytes, LEAST_MALLOC), 'malloc-in-use', () => {
    const [largest] = sizes;
    const owners = javaOwners(input, bytes);
    const hint = owners ? undefined : hintFor(vm, largest).hint;
    const quote = hint?.match(/^text: (.*)/s)?.[1];
    const mostly = owners
      ? { owners: { bytes: owners.bytes, count: owners.count } }
      : { blocks: { size: largest.size, count: largest.count, hint: quote ? undefined : hint } };
    return {
      figures: { bytes, directBuffers: buffers, mostly },
      cause: owners?.cause,
      quote,
      next: ['footprint', '--by', 'malloc'],
      explains: [owners?.cause.class ?? [], containerFilledBy(input, bytes)].flat(),
    };
  });
}

/** Their sizes are known, so this needs no allocator's blocks, and works on a heap dump too. */
export const ZLIB_STREAMS: Rule = {
  name: 'zlib streams',
  stage: 'graph',
  examine(input) {
    const { image, task } = input;
    return openZlibStreams(objectGraph(javaHeapOf(image), task), task).flatMap(({ class: name, path, ...figures }) =>
      findingIf(severityOfSize(input, figures.bytes, LEAST_MALLOC), 'zlib-streams', () => ({
        figures,
        cause: {
          class: name,
          ...path,
          maker: isDump(image) ? undefined : busiestCaller(image, (call) => call === `${name}.<init>`, figures.count),
        },
        next: path ? ['why', '--class', name] : [isDump(image) ? 'histo' : 'footprint'],
        subjects: [name],
        explains: [name, ...containerFilledBy(input, figures.bytes)],
      })),
    );
  },
};

export const NATIVE_MEMORY: Rule = {
  name: 'malloc',
  stage: 'graph',
  examine(input) {
    const { vm, task } = input;
    const allocator = allocatorOf(vm);
    const unknown = sizesOf(vm, 'unknown', task).resident;
    const unowned = findingIf(severityOfSize(input, unknown, LEAST_MALLOC), 'unowned-memory', () => {
      const owners = forHint(() => ownersOfUnowned(vm, Task.forHint(task.progress)));
      return {
        figures: {
          bytes: unknown,
          allocator,
          owners: owners && { count: owners.count, unreachable: owners.unreachable },
        },
        cause: owners && {
          class: owners.class,
          maker: busiestCaller(vm, (call) => call === `${owners.class}.<init>`, owners.count),
        },
        next: ['footprint', '--by', 'mappings'],
        subjects: [owners?.class ?? []].flat(),
        explains: containerFilledBy(input, unknown),
      };
    });
    if (allocator !== 'glibc' && unowned.length === 0) throw cannotCheck(`${allocator}'s blocks are not read`);
    if (allocator !== 'glibc') return unowned;
    const use = mallocUse(vm, task);
    const free = use.arenas.reduce((sum, arena) => sum + arena.free, 0);
    const kept = findingIf(severityOfSize(input, free, 2 * LEAST_MALLOC), 'malloc-keeps-freed', () => ({
      figures: { bytes: free, arenas: use.arenas.length },
      next: ['footprint', '--by', 'malloc'],
      explains: containerFilledBy(input, free),
    }));
    return [...inUse(input, use), ...kept, ...unowned];
  },
};
