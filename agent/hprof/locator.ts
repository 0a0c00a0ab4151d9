// Finds the record of the object at an address. A dump has no table for that, and its records may be in any order.
//
// A few lookups parse the blocks whose range of addresses fits. Once that has cost as much as two passes over the dump would, a
// table of every object's position is made, and kept in the index.

import type { Address, Range } from '../base/address.js';
import { AddressSet } from '../base/address-set.js';
import { type Column, lowerBound } from '../base/column.js';
import { Task } from '../base/task.js';
import type { ObjectRecords } from '../formats/hprof/object-records.js';
import { objectHeaderSize } from '../formats/hprof/records.js';
import { indexed } from '../io/indexed.js';
import { availableMemory } from '../io/resources.js';
import { RecordBatch } from './batch.js';
import type { Dump } from './dump.js';
import { dumpStarts, usedRangesOf } from './object-starts.js';
import { BLOCK } from './survey-part.js';
import { blockRange, latestBatch, partsOf } from './walk.js';

/** The objects of one block. */
interface BlockIndex {
  readonly addresses: Float64Array;
  /** Where each record starts, counted from the block's start. */
  readonly offsets: Int32Array;
  readonly isSorted: boolean;
}

const BLOCKS_KEPT = 64;
/** For each object, with the set that numbers them. */
const TABLE_BYTES = 12;
/** Work is counted in records parsed. Comparing with the range of a block, or with an address, costs this share of that. */
const COMPARISON = 1 / 8;

const recordOffset = ({ offsets, classes, format }: ObjectRecords, index: number): number =>
  offsets[index] - objectHeaderSize(format.classTags[classes[index]], format.idSize);

export class Locator {
  private readonly kept = new Map<number, BlockIndex>();
  private readonly batch: RecordBatch;
  private table?: { starts: AddressSet; positions: Column<Float64Array | Uint32Array> };
  private workLeft: number;
  private readonly objectCount: number;
  /** Where the last object was found in the batch of a walk. The next one is usually just after it. */
  private hint = 0;

  constructor(private readonly dump: Dump) {
    this.batch = new RecordBatch(dump);
    this.objectCount = partsOf(dump).reduce((sum, { objectCount }) => sum + objectCount, 0);
    this.workLeft = 2 * this.objectCount;
  }

  /** The position of the record's tag. Undefined if there is none, as for a mirror. */
  positionOf(address: Address): number | undefined {
    const inWalk = this.inLatestBatch(address);
    if (inWalk !== undefined) return inWalk;
    if (this.workLeft < 0) {
      this.workLeft = Number.POSITIVE_INFINITY;
      if (TABLE_BYTES * this.objectCount < availableMemory() / 2) this.table = this.makeTable();
    }
    if (!this.table) return this.inBlocks(address);
    const node = this.table.starts.indexOf(address);
    return (node >= 0 && this.table.positions.around(node)[node]) || undefined;
  }

  /** The addresses of the objects that start in a range, and of the last one before it, in no order. Mirrors are left out. */
  addressesNear({ start, end }: Range): Address[] {
    const { blocks } = this.dump.survey;
    const found: Address[] = [];
    let before = 0;
    for (let at = 0; at < blocks.length; at += BLOCK.size) {
      if (blocks[at + BLOCK.highest] < start) before = Math.max(before, blocks[at + BLOCK.highest]);
      else if (blocks[at + BLOCK.lowest] < end)
        for (const address of this.indexOf(at / BLOCK.size).addresses)
          if (address < start) before = Math.max(before, address);
          else if (address < end) found.push(address);
    }
    return before === 0 ? found : [before, ...found];
  }

  private inLatestBatch(address: Address): number | undefined {
    const records = latestBatch(this.dump).batch?.records;
    if (!records) return undefined;
    const { addresses, count } = records;
    let index = this.hint + 1;
    if (index >= count || addresses[index] !== address) {
      index = 0;
      // The search is right only if the batch is sorted. If it misses, the other ways find the object.
      for (let end = count; index < end; ) {
        const middle = (index + end) >>> 1;
        if (addresses[middle] < address) index = middle + 1;
        else end = middle;
      }
    }
    if (index >= count || addresses[index] !== address) return undefined;
    this.hint = index;
    return records.start + recordOffset(records, index);
  }

  private inBlocks(address: Address): number | undefined {
    const { blocks } = this.dump.survey;
    this.workLeft -= (COMPARISON * blocks.length) / BLOCK.size;
    for (let at = 0; at < blocks.length; at += BLOCK.size) {
      if (address < blocks[at + BLOCK.lowest] || address > blocks[at + BLOCK.highest]) continue;
      const { addresses, offsets, isSorted } = this.indexOf(at / BLOCK.size);
      const index = isSorted ? lowerBound(addresses, address) : addresses.indexOf(address);
      if (!isSorted) this.workLeft -= COMPARISON * addresses.length;
      if (addresses[index] === address) return blocks[at + BLOCK.start] + offsets[index];
    }
    return undefined;
  }

  private indexOf(block: number): BlockIndex {
    const { kept } = this;
    const index = kept.get(block) ?? this.readIndex(block);
    kept.delete(block);
    kept.set(block, index);
    if (kept.size > BLOCKS_KEPT) kept.delete(kept.keys().next().value as number);
    return index;
  }

  private readIndex(block: number): BlockIndex {
    const { records } = this.batch;
    this.batch.load(blockRange(this.dump, block));
    const addresses = records.addresses.slice(0, records.count);
    const offsets = new Int32Array(records.count);
    let isSorted = true;
    for (let index = 0; index < records.count; index++) {
      offsets[index] = recordOffset(records, index);
      if (index > 0 && addresses[index] < addresses[index - 1]) isSorted = false;
    }
    this.workLeft -= records.count;
    return { addresses, offsets, isSorted };
  }

  private makeTable(): Locator['table'] {
    const { dump, batch } = this;
    const { records } = batch;
    // The problems of this pass are those that the graph reports.
    const { columns } = indexed(dump.origin, 'positions', Task.reportedElsewhere(), (task) => {
      const { starts, count } = dumpStarts(dump, task);
      const isNarrow = dump.bytes.files.every(({ end }) => end < 2 ** 32);
      const positions = new (isNarrow ? Uint32Array : Float64Array)(count);
      for (let block = dump.survey.blocks.length / BLOCK.size - 1; block >= 0; block--) {
        batch.load(blockRange(dump, block));
        for (let index = 0; index < records.count; index++)
          positions[starts.indexOf(records.addresses[index])] = records.start + recordOffset(records, index);
      }
      return { arrays: { starts: starts.data.bits, positions }, metadata: null };
    });
    this.kept.clear();
    return { starts: AddressSet.sealed(usedRangesOf(dump), columns.starts.all), positions: columns.positions };
  }
}
