// The `footprint` command: all of the process's memory, by what owns it.

import { type JavaImage, vmOf } from '../../../agent/analysis/image.js';
import { allocatorOf } from '../../../agent/analysis/memory/allocator.js';
import { bufferUse, directBufferBytes, UNREACHABLE } from '../../../agent/analysis/memory/buffers.js';
import { codeUse, footprintOf, nmtSummary, type OwnedMapping } from '../../../agent/analysis/memory/footprint.js';
import { hintFor, javaHolders } from '../../../agent/analysis/memory/malloc-hints.js';
import { mallocUse } from '../../../agent/analysis/memory/malloc-use.js';
import { temporaryBuffers } from '../../../agent/analysis/memory/temporary-buffers.js';
import { hex, sizeOf } from '../../../agent/base/address.js';
import { badInput, forHint } from '../../../agent/base/errors.js';
import { Task } from '../../../agent/base/task.js';
import { codeHeaps } from '../../../agent/hotspot/code/code-cache.js';
import type { RowOf } from '../columns.js';
import { type AnswerOf, type Context, defineQuery, indexedRows, type Summary, sumOf } from '../query.js';

const KINDS = {
  category: 'text',
  reserved: 'bytes',
  committed: 'bytes',
  resident: 'bytes',
  malloc: 'bytes',
  start: 'address',
  end: 'address',
  path: 'text',
  size: 'bytes',
  count: 'count',
  bytes: 'bytes',
  sample: 'address',
  hint: 'text',
  heldBy: 'class',
  owner: 'path',
  kind: 'text',
} as const;
type View = (context: Context) => AnswerOf<typeof KINDS>;

const directBytes = (image: JavaImage, task: Task): number | null =>
  task.attempt('direct buffers', () => directBufferBytes(image, task) + temporaryBuffers(image, task).uncounted) ??
  null;

function totals({ vm, task }: Context): Summary {
  const { categories, isEstimated } = footprintOf(vm, task);
  const allocator = allocatorOf(vm);
  const rows = categories.map((category) => ({ ...category }));
  return {
    resident: sumOf(rows, 'resident'),
    residentIs: isEstimated ? 'estimated from the pages that the image holds' : "the kernel's figure",
    committed: sumOf(rows, 'committed'),
    memoryLimit: vm.image.snapshot?.capture?.memoryLimit,
    directBuffers: directBytes(vm, task),
    allocator,
    note:
      allocator === 'glibc'
        ? undefined
        : `${allocator}'s blocks are not read, so they and the collector's tables count as unknown`,
  };
}

const byCategory: View = (context) => ({
  summary: totals(context),
  columns: ['category', 'resident', 'committed', 'reserved'],
  rows: footprintOf(context.vm, context.task).categories.map((category) => ({ ...category })),
});

function mappingsAnswer(context: Context, isWanted: (mapping: OwnedMapping) => boolean): AnswerOf<typeof KINDS> {
  const mappings = footprintOf(context.vm, context.task).mappings.filter(isWanted);
  return {
    summary: totals(context),
    columns: ['start', 'end', 'category', 'resident', 'committed', 'reserved', 'path'],
    rows: mappings
      .toSorted((a, b) => b.resident - a.resident)
      .map(({ start, end, path, ...rest }) => ({ start: hex(start), end: hex(end), ...rest, path: path ?? null })),
  };
}

const byNmt: View = ({ vm, task }) => {
  const rows = nmtSummary(vm, task).map((category) => ({ ...category }));
  return {
    summary: { reserved: sumOf(rows, 'reserved'), committed: sumOf(rows, 'committed') },
    columns: ['category', 'committed', 'reserved', 'malloc'],
    rows,
  };
};

const byMalloc: View = (context) => {
  const { vm, task } = context;
  const allocator = allocatorOf(vm);
  if (allocator !== 'glibc') {
    task.report({
      kind: 'unsupported',
      message: `this process used ${allocator}, whose blocks are not read; these are the mappings that have no other owner`,
    });
    return mappingsAnswer(context, ({ category }) => category === 'unknown');
  }
  const { sizes, arenas: uses, mmapped } = mallocUse(vm, task);
  // The holders are only a hint. If some objects cannot be read, no figure becomes wrong.
  const holders = forHint(() => javaHolders(vm, Task.forHint(task.progress)));
  const arenas = uses.map(({ address, inUse, free, unparsed }) => ({
    address: hex(address),
    inUse,
    free,
    ...(unparsed > 0 && { unparsed }),
  }));
  const rowAt = (index: number): RowOf<typeof KINDS> => {
    const { size, count } = sizes[index];
    const { sample, hint } = hintFor(vm, sizes[index]);
    const [holder, held = 0] = [...(holders?.get(size) ?? [])].sort((a, b) => b[1] - a[1]).at(0) ?? [];
    return {
      size,
      count,
      bytes: size * count,
      sample: hex(sample),
      hint: hint ?? null,
      heldBy: 2 * held >= count ? holder : null,
    };
  };
  return {
    summary: {
      inUse: sumOf(arenas, 'inUse') + mmapped.bytes,
      free: sumOf(arenas, 'free'),
      mmapped: mmapped.bytes,
      allocator,
      arenas,
    },
    columns: ['bytes', 'count', 'size', 'sample', 'heldBy', 'hint'],
    ...indexedRows(sizes.length, rowAt),
  };
};

const byBuffers: View = ({ image, task }) => {
  const rows = bufferUse(image, task).map(({ sample, ...use }) => ({ ...use, sample: hex(sample) }));
  return {
    summary: {
      bytes: sumOf(rows, 'bytes'),
      unreachable: sumOf(
        rows.filter(({ owner }) => owner === UNREACHABLE),
        'bytes',
      ),
      directBuffers: directBytes(image, task),
    },
    columns: ['bytes', 'count', 'kind', 'sample', 'owner'],
    rows,
  };
};

const byCode: View = ({ vm, task }) => {
  const rows = codeUse(vm, task).map((use) => ({ ...use }));
  const heaps = codeHeaps(vm).map((heap) => ({ committed: sizeOf(heap), reserved: sizeOf(heap.reserved[0]) }));
  return {
    summary: {
      used: sumOf(rows, 'bytes'),
      blobs: sumOf(rows, 'count'),
      committed: sumOf(heaps, 'committed'),
      reserved: sumOf(heaps, 'reserved'),
    },
    columns: ['bytes', 'count', 'kind'],
    rows,
  };
};

const VIEWS: Readonly<Record<string, View>> = {
  category: byCategory,
  malloc: byMalloc,
  buffers: byBuffers,
  nmt: byNmt,
  code: byCode,
  mappings: (context) => mappingsAnswer(context, () => true),
};
const FOOTPRINT_VIEWS = Object.keys(VIEWS);

export const footprint = defineQuery({
  name: 'footprint',
  describe: "account for all of the process's memory, in and outside the heap",
  example: 'core --by malloc',
  parameters: { by: { type: 'string', describe: `how to divide it: ${FOOTPRINT_VIEWS.join(', ')}` } },
  kinds: KINDS,
  sizes: ['memoryLimit', 'directBuffers', 'inUse', 'free', 'mmapped', 'arenas', 'unreachable', 'used'],
  needs: 'any',
  canHideContents: true,
  restsOn: 'memory',
  run(context, { by = 'category' }) {
    const name = by.trim().toLowerCase();
    if (!FOOTPRINT_VIEWS.includes(name))
      throw badInput(`"${by}" is no way to divide memory; use ${FOOTPRINT_VIEWS.join(', ')}`);
    if (name !== 'buffers') vmOf(context.image, 'the memory outside the heap, except for "--by buffers"');
    return VIEWS[name](context);
  },
});
