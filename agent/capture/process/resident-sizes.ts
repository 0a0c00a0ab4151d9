// Reads from /proc/PID/smaps how much of each mapping is in memory.

import { groupsOf } from '../../base/groups.js';
import type { ResidentSize } from '../../formats/elf/snapshot-notes.js';

const KB = 1024;
const MAPPING = /^(\w+)-(\w+) \S+ (\w+) ([^\n]*).*?^Rss: +(\d+).*?^Pss: +(\d+).*?^Swap: +(\d+)/gms;

/**
 * Single-generation ZGC maps each part of its heap three times, and each view has touched some of the pages. Their shares (Pss) add
 * up to the pages that any has touched, so each view is given that sum.
 */
export function parseResidentSizes(smaps: string): ResidentSize[] {
  const mappings = Array.from(smaps.matchAll(MAPPING), ([, start, end, offset, file, resident, share, swapped]) => ({
    start: Number.parseInt(start, 16),
    end: Number.parseInt(end, 16),
    offsetInHeap: file.includes('java_heap') ? offset : undefined,
    resident: KB * Number(resident),
    share: KB * Number(share),
    swapped: KB * Number(swapped),
  })).filter(({ end }) => end <= Number.MAX_SAFE_INTEGER);
  const views = new Map(groupsOf(mappings, ({ offsetInHeap }) => offsetInHeap));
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
