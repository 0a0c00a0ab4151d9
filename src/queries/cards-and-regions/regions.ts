// The `regions` command: the heap's spaces and the card table's regions.

import { regionsOf } from '../../../agent/analysis/vm/regions.js';
import { hex, sizeOf } from '../../../agent/base/address.js';
import { hasCardTable } from '../../../agent/hotspot/gc/cards/layout.js';
import { heapOf } from '../../../agent/hotspot/gc/heap.js';
import { collectorOf } from '../../../agent/hotspot/runtime/layout.js';
import { defineQuery } from '../query.js';

export const regions = defineQuery({
  name: 'regions',
  describe: "list the heap's spaces, with the card table's covered and committed regions and its guard",
  example: 'core',
  parameters: {},
  kinds: { kind: 'text', name: 'text', note: 'text', start: 'address', end: 'address', bytes: 'bytes', used: 'bytes' },
  needs: 'vm',
  canHideContents: true,
  restsOn: 'tables',
  run: ({ vm, task }) => ({
    summary: {
      collector: collectorOf(vm).name,
      cardTable: hasCardTable(vm),
      start: hex(heapOf(vm).spaces.at(0)?.start ?? 0),
      end: hex(heapOf(vm).spaces.at(-1)?.end ?? 0),
    },
    columns: ['kind', 'name', 'start', 'end', 'bytes', 'used', 'note'],
    rows: regionsOf(vm, task).map(({ covers, ...region }) => ({
      ...region,
      start: hex(region.start),
      end: hex(region.end),
      bytes: sizeOf(region),
      ...(covers && { heapStart: hex(covers.start), heapEnd: hex(covers.end) }),
    })),
  }),
});
