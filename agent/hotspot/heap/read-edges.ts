// The second walk for the object graph. For one part of the heap, it reads each object's class, size and references.

import { type Address, WORD } from '../../base/address.js';
import { AddressSet } from '../../base/address-set.js';
import { freeNow } from '../../base/column.js';
import { ImageError } from '../../base/errors.js';
import type { Task } from '../../base/task.js';
import { type Referent, referentsOf } from '../../java/classes.js';
import type { ReferenceBatch } from '../../java/heap-walk.js';
import { classIdArray, LABEL, LABEL_UNIT, LARGE_WORDS, type ObjectArrays } from '../../java/object-arrays.js';
import type { HiddenLink } from '../../java/reachability.js';
import type { Vm } from '../../typedb/vm.js';
import type { OopReader } from '../oops/oop-reader.js';
import { classTable, objectReader } from '../oops/readers.js';
import { FrameReader } from '../threads/frames/frame-reader.js';
import { readChunk } from '../threads/frames/layout.js';
import { visitChunkReferences } from '../threads/frames/stack-chunks.js';
import { PART_BYTES } from './parts/heap-parts.js';
import { mayBeLeftOut, type NumberedPart, type SharedStarts } from './parts/object-starts.js';
import type { PartJob } from './parts/part-job.js';
import { classLinks, linksByHolder } from './roots/class-links.js';
import type { Batch, OopWalk } from './walk/batch.js';

/** The edges are counted from the part's first. */
export type PartEdges = ObjectArrays & {
  /** The nodes that have a reference which leads to no object. */
  readonly badNodes: Int32Array;
};

const FIRST_ROOM = PART_BYTES / 4;

class EdgeReader {
  private readonly objects: OopReader;
  private readonly starts: AddressSet;
  private readonly referents: readonly (Referent | undefined)[];
  private readonly links: ReadonlyMap<Address, readonly HiddenLink[]>;
  private readonly unloadableMirrors: readonly Address[];
  /** These are by class id. */
  private readonly referentOffsets: Int32Array;
  private readonly isArray: Uint8Array;
  /** Set for a class whose instances need more than their fields read: they have hidden links, or are a Reference. */
  private readonly isSpecial: Uint8Array;
  private targets = new Int32Array(FIRST_ROOM);
  private labels = new Uint16Array(FIRST_ROOM);
  private edgeCount = 0;
  /** How many of the batch's objects have their first edge. */
  private opened = 0;
  private badNodes: number[] = [];
  private referenceNodes: number[] = [];
  /** The node of the batch's first object. */
  private firstNode = 0;

  constructor(
    vm: Vm,
    private readonly shared: SharedStarts,
    task: Task,
  ) {
    this.objects = objectReader(vm, task);
    this.starts = new AddressSet(shared.starts);
    this.referents = referentsOf(classTable(vm, task), task);
    this.links = linksByHolder(vm, task);
    const { unloadableMirrors } = classLinks(vm, task);
    const { byId } = this.objects.classes;
    this.unloadableMirrors = unloadableMirrors;
    this.referentOffsets = Int32Array.from(byId, ({ id }) => this.referents[id]?.offset ?? -1);
    this.isArray = Uint8Array.from(byId, (type) => Number(type.isArray));
    this.isSpecial = Uint8Array.from(byId, ({ id, kind }) =>
      Number(kind === 'mirror' || kind === 'stackChunk' || Boolean(unloadableMirrors[id] || this.referents[id])),
    );
    for (const from of this.links.keys())
      if (this.starts.has(from)) this.isSpecial[this.objects.tryClassOf(from)?.id ?? 0] = 1;
  }

  read(walk: OopWalk, { firstObject, objectCount }: NumberedPart): PartEdges {
    const firstEdge = new Uint32Array(objectCount);
    const classIds = classIdArray(this.isArray.length, objectCount);
    const words = new Uint8Array(objectCount);
    const large: number[] = [];
    const largeWords: number[] = [];
    this.edgeCount = 0;
    this.badNodes = [];
    this.referenceNodes = [];
    let first = 0;
    for (const batch of walk) {
      classIds.set(batch.classIds.subarray(0, batch.count), first);
      for (const index of narrowSizes(batch, words.subarray(first))) {
        large.push(firstObject + first + index);
        largeWords.push(batch.sizes[index] / WORD);
      }
      const firstOfBatch = firstEdge.subarray(first);
      this.opened = 0;
      this.firstNode = firstObject + first;
      walk.readReferences(batch, (references) => this.addAll(batch, references, firstOfBatch));
      this.openThrough(batch, batch.count - 1, firstOfBatch);
      first += batch.count;
    }
    const edges = { targets: this.targets.slice(0, this.edgeCount), labels: this.labels.slice(0, this.edgeCount) };
    // The room that one large array has needed is given back.
    if (this.targets.length > FIRST_ROOM) this.resize(FIRST_ROOM);
    const sizes = { words, largeNodes: Int32Array.from(large), largeWords: Uint32Array.from(largeWords) };
    return {
      firstEdge,
      classIds,
      ...edges,
      ...sizes,
      referenceNodes: Int32Array.from(this.referenceNodes),
      badNodes: Int32Array.from(this.badNodes),
    };
  }

  /** The hot loop. */
  private addAll(batch: Batch, { holders, offsets, targets, count }: ReferenceBatch, firstEdge: Uint32Array): void {
    const { starts, referentOffsets, isArray, firstNode } = this;
    const { classIds } = batch;
    for (let each = 0; each < count; each++) {
      const index = holders[each];
      if (this.opened <= index) this.openThrough(batch, index, firstEdge);
      const id = classIds[index];
      const offset = offsets[each];
      const isReferent = offset === referentOffsets[id];
      if (isReferent && !this.referents[id]?.keepsAlive) continue;
      const label = isArray[id] || offset > LABEL_UNIT * LABEL.largest ? LABEL.element : (offset / LABEL_UNIT) | 0;
      const node = starts.indexOf(targets[each]);
      if (node < 0) this.noteBad(firstNode + index, targets[each]);
      // A referent's edge leads back to its own node until it is known whether anything stronger holds the referent.
      else this.add(isReferent ? firstNode + index : node, label);
    }
  }

  private openThrough(batch: Batch, last: number, firstEdge: Uint32Array): void {
    for (let index = this.opened; index <= last; index++) {
      firstEdge[index] = this.edgeCount;
      if (this.isSpecial[batch.classIds[index]]) this.addLinks(batch, index);
    }
    this.opened = last + 1;
  }

  private addLinks({ base, offsets, classIds }: Batch, index: number): void {
    const { objects } = this;
    const object = base + offsets[index];
    if (this.referents[classIds[index]]) this.referenceNodes.push(this.firstNode + index);
    this.addLink(this.unloadableMirrors[classIds[index]] ?? 0);
    for (const { to } of this.links.get(object) ?? []) this.addLink(to);
    if (objects.classes.byId[classIds[index]].kind === 'stackChunk') this.addFrames(this.firstNode + index, object);
  }

  private addFrames(node: number, chunk: Address): void {
    const { objects } = this;
    const addExact = (target: Address): void => {
      if (this.starts.has(target)) this.addLink(target);
      else this.noteBad(node, target);
    };
    try {
      visitChunkReferences(FrameReader.of(objects), readChunk(objects, chunk), addExact, (word) => this.addLink(word));
    } catch (error) {
      // A dead chunk's frames can name code that is gone. Those of live chunks are read again, and failures reported then.
      if (!(error instanceof ImageError)) throw error;
      this.noteBad(node, 0);
    }
  }

  private addLink(target: Address): void {
    const node = this.starts.indexOf(target);
    if (node >= 0) this.add(node, LABEL.heldByVm);
  }

  private add(node: number, label: number): void {
    if (this.edgeCount === this.targets.length) this.resize(2 * this.edgeCount);
    this.targets[this.edgeCount] = node;
    this.labels[this.edgeCount++] = label;
  }

  private resize(room: number): void {
    const { targets, labels } = this;
    this.targets = new Int32Array(room);
    this.labels = new Uint16Array(room);
    this.targets.set(targets.subarray(0, room));
    this.labels.set(labels.subarray(0, room));
    freeNow(targets, labels);
  }

  private noteBad(node: number, target: Address): void {
    if (this.badNodes.at(-1) !== node && !mayBeLeftOut(this.objects, this.shared.gaps, target))
      this.badNodes.push(node);
  }
}

/** Gives the indexes of the objects whose size does not fit. */
function narrowSizes({ sizes, count }: Batch, words: Uint8Array): number[] {
  const large: number[] = [];
  for (let index = 0; index < count; index++) {
    const isLarge = sizes[index] >= WORD * LARGE_WORDS;
    words[index] = isLarge ? LARGE_WORDS : sizes[index] / WORD;
    if (isLarge) large.push(index);
  }
  return large;
}

export const READ_EDGES: PartJob<SharedStarts, PartEdges, NumberedPart> = {
  id: 'read-edges',
  label: 'Reading references',
  prepare(vm, shared, task) {
    const reader = new EdgeReader(vm, shared, task);
    return (walk, _, part) => reader.read(walk, part);
  },
};
