// Reads from /proc/PID/smaps how much of each mapping is in memory.

import { attemptCall } from '../../base/errors.js';
import { groupBy } from '../../base/groups.js';
import { mergeRanges, totalSize, withoutRepeats } from '../../base/ranges.js';
import type { ResidentSize } from '../../formats/elf/snapshot-notes.js';
import { readProc, statusEntry } from './proc-status.js';

const KB = 1024;
const MAPPING = /^(\w+)-(\w+) \S+ (\w+) ([^\n]*).*?^Rss: +(\d+).*?^Pss: +(\d+).*?^Swap: +(\d+)/gms;

/**
 * Single-generation ZGC maps each part of its heap three times, and each view has touched some of the pages. Their shares (Pss) add
 * up to the pages that any has touched, so each view is given that sum.
 */
export function parseResidentSizes(smaps: string): ResidentSize[] {
  const listed = Array.from(smaps.matchAll(MAPPING), ([, start, end, offset, file, resident, share, swapped]) => ({
    start: Number.parseInt(start, 16),
    end: Number.parseInt(end, 16),
    offsetInHeap: file.includes('java_heap') ? offset : undefined,
    resident: KB * Number(resident),
    share: KB * Number(share),
    swapped: KB * Number(swapped),
  })).filter(({ end }) => end <= Number.MAX_SAFE_INTEGER);
  const mappings = withoutRepeats(listed);
  const views = groupBy(mappings, ({ offsetInHeap }) => offsetInHeap);
  return mappings.map(({ start, end, offsetInHeap, resident, swapped }) => {
    const twins = (offsetInHeap && views.get(offsetInHeap)) || [];
    return {
      start,
      end,
      resident: Math.max(
        resident,
        twins.reduce((sum, { share }) => sum + share, 0),
      ),
      swapped,
    };
  });
}

const ZGC_HEAP = /^(\w+)-(\w+) \S+ (\w+) .*\/(?:memfd:)?java_heap.*$/gm;

/** The bytes of ZGC's heap file that are mapped, however often. */
function zgcHeapBytes(pid: number): number {
  const parts = [...(attemptCall(() => readProc(`${pid}/maps`)) ?? '').matchAll(ZGC_HEAP)].map((match) => {
    const [start, end, offset] = match.slice(1).map((digits) => Number.parseInt(digits, 16));
    return { start: offset, end: offset + end - start };
  });
  return totalSize(mergeRanges(parts));
}

/**
 * Gives a function that measures a process's resident size. ZGC through 23 maps its heap three times, and the kernel counts each,
 * so the heap counts for no more than its size here.
 */
export function residentGauge(pid: number): () => number {
  const hasZgc = zgcHeapBytes(pid) > 0;
  return () => {
    const status = readProc(`${pid}/status`);
    const bytesOf = (key: string): number => 1024 * Number.parseInt(statusEntry(status, key) ?? '0', 10);
    return bytesOf('VmRSS') - (hasZgc ? Math.max(0, bytesOf('RssShmem') - zgcHeapBytes(pid)) : 0);
  };
}
