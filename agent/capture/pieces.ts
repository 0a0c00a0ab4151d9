// Plans a copy: cuts a process's mappings into pieces, each of which is copied, read from its file later, zero, or left
// out.

import type { Range } from '../base/address.js';
import { alignUp } from '../base/address.js';
import { EVERYWHERE, intersect, splitBy } from '../base/ranges.js';
import type { Selection } from '../export/snapshot/selection.js';
import { PF_R } from '../formats/elf/elf.js';
import { PF_UNUSED, PF_ZERO_TAIL } from '../process/core-memory.js';
import type { LiveMemory, MemoryPart, ProcessMapping } from './process/live-memory.js';

/**
 * A range of the process, and what becomes of it. A piece with a `run` is stored, one with the flag PF_ZERO_TAIL is zeros,
 * and any other is left out.
 */
export interface Piece extends MemoryPart {
  readonly flags: number;
}

/** What of a process is copied. */
export interface Choice {
  readonly select: Selection;
  /** The addresses of the Java heap. */
  readonly heap: readonly Range[];
  /** The parts of it that are left out. */
  readonly unused: readonly Range[];
}

const leftOut = ({ start, end }: Range, flags: number): Piece[] => [{ start, end, flags }];

function kept(memory: LiveMemory, mapping: ProcessMapping, range: Range, isInUse: boolean): Piece[] {
  const { flags, isShared, start, fileOffset } = mapping;
  const file = memory.fileOf(mapping);
  // A mapping can be longer than its file.
  const fileEnd = file && !isShared ? start + alignUp(file.size - fileOffset, memory.pageSize) : range.end;
  return splitBy(range, [{ start: 0, end: fileEnd }]).flatMap((part) => {
    if (!part.isInside) return leftOut(part, flags);
    return memory
      .partsOf(mapping, part, isInUse)
      .map((each) => ({ ...each, flags: each.run || each.isUnknown ? flags : flags | PF_ZERO_TAIL }));
  });
}

/** Decides where each part of some mappings is to be read from. */
export function planPieces(
  memory: LiveMemory,
  mappings: readonly ProcessMapping[],
  { select, heap, unused }: Choice,
  within: readonly Range[] = [EVERYWHERE],
): Piece[] {
  const plan = (mapping: ProcessMapping, range: Range, isHeap: boolean): Piece[] => {
    const { flags, path } = mapping;
    // Shared memory without a path is a device's or the kernel's, such as an io_uring.
    if (!(flags & PF_R) || (mapping.isShared && path === undefined)) return leftOut(range, flags);
    if (!isHeap && path !== undefined && select({ ...mapping, path }) === 'none') return leftOut(range, flags);
    return splitBy(range, unused).flatMap((part) =>
      part.isInside ? leftOut(part, flags | PF_UNUSED) : kept(memory, mapping, part, isHeap && unused.length > 0),
    );
  };
  return mappings.flatMap((mapping) =>
    intersect([mapping], within)
      .flatMap((range) => splitBy(range, heap))
      .flatMap((part) => plan(mapping, part, part.isInside)),
  );
}
