// Native Memory Tracking's summary. Its arrays are found by libjvm's symbols, and their shapes follow from their sizes.
// See HotSpot's nmt/mallocTracker.hpp.

import { alignDown } from '../../../base/address.js';
import { ImageError } from '../../../base/errors.js';
import { fact, NotInUse } from '../../../typedb/fact.js';
import { NEEDS_SYMBOLS } from '../../../typedb/libjvm-data.js';
import type { Vm } from '../../../typedb/vm.js';
import { categoryNames, nmtArray, overheadPerBlock, trackingLevelVariable } from './layout.js';

export interface NmtCategory {
  /** As jcmd has it. */
  readonly category: string;
  readonly reserved: number;
  readonly committed: number;
  /** With its arenas. */
  readonly malloc: number;
}

/** NMT_summary. Before it come "off" and one other level. */
const SUMMARY_LEVEL = 2;
const COUNTER = { count: 0, size: 8, leastBytes: 16 } as const;
const VIRTUAL = { reserved: 0, committed: 8 } as const;

function readCategories(vm: Vm): NmtCategory[] {
  const { memory } = vm;
  const level = trackingLevelVariable(vm);
  if (level === undefined)
    throw new ImageError('unsupported', `Native Memory Tracking cannot be read: ${NEEDS_SYMBOLS}`);
  if (memory.i32(level) < SUMMARY_LEVEL)
    throw new NotInUse(
      'this JVM kept no such accounts; start it with -XX:NativeMemoryTracking=summary, or leave out --by nmt',
    );
  const names = categoryNames(vm);
  const [mallocs, mappings] = ['MallocMemorySummary', 'VirtualMemorySummary'].map((owner) =>
    nmtArray(vm, owner, '_snapshot'),
  );
  if (!mallocs || !mappings || names.length === 0)
    throw new ImageError('unsupported', "libjvm lacks NMT's summary; coldspot does not know this build");
  // Each category has a counter for malloc and one for arenas, and one more follows them all.
  const counterBytes = alignDown(mallocs.bytes / (2 * names.length), COUNTER.leastBytes);
  const counter = (index: number, field: 'count' | 'size'): number =>
    memory.word(mallocs.address + counterBytes * index + COUNTER[field]);
  const mapped = (index: number, field: keyof typeof VIRTUAL): number =>
    memory.word(mappings.address + (mappings.bytes / names.length) * index + VIRTUAL[field]);
  const sumOver = (read: (index: number) => number): number => names.reduce((sum, _, index) => sum + read(index), 0);
  const overhead = sumOver((index) => counter(2 * index, 'count')) * overheadPerBlock(vm);
  const adjustments: Record<string, number> = {
    'Native Memory Tracking': overhead,
    // An arena's chunks are counted for its own category too.
    'Arena Chunk': -sumOver((index) => counter(2 * index + 1, 'size')),
  };
  return names.map((category, index) => {
    const malloc = counter(2 * index, 'size') + counter(2 * index + 1, 'size') + (adjustments[category] ?? 0);
    return {
      category,
      malloc,
      reserved: malloc + mapped(index, 'reserved'),
      committed: malloc + mapped(index, 'committed'),
    };
  });
}

export const nmtCategories = fact<NmtCategory[]>({
  name: 'Native Memory Tracking',
  source: 'derived from ELF symbols',
  check: "the Java heap's category comes first, and has memory",
  read: readCategories,
  holds: (_, [first]) => first.category === 'Java Heap' && first.reserved >= first.committed && first.reserved > 0,
});
