// Turns the objects of one part of a heap, and their references, into the arrays of the object graph.

import { type Address, WORD } from '../base/address.js';
import type { AddressSet } from '../base/address-set.js';
import { freeNow } from '../base/column.js';
import { ImageError } from '../base/errors.js';
import type { Task } from '../base/task.js';
import { type JavaClasses, type Referent, referentsOf } from './classes.js';
import type { HeapWalk, ObjectBatch, ReferenceBatch } from './heap-walk.js';
import { classIdType, LABEL, LABEL_UNIT, LARGE_WORDS, type ObjectArrays } from './object-arrays.js';

/** The objects are in the order of the walk, and the edges are counted from the part's first. */
export type PartEdges = ObjectArrays & {
  /** The nodes that have a reference which leads to no object. */
  readonly badNodes: Int32Array;
};

/** What a source of a heap knows of the edges that are in no field. */
export interface EdgeRules {
  /** All objects, sealed. */
  readonly starts: AddressSet;
  readonly classes: JavaClasses;
  /** The hidden links, by the object that they lead from. */
  readonly links: ReadonlyMap<Address, readonly { readonly to: Address }[]>;
  /** The ids of those objects' classes. */
  readonly linkingClasses: Iterable<number>;
  /** For each class id, the mirror that each instance keeps alive, or 0. */
  readonly unloadableMirrors: readonly Address[];
  /** Whether the source knows why no object is at an address that a reference leads to. */
  mayBeLeftOut(target: Address): boolean;
  /** Calls back with what the frames of a stack chunk hold, and with the words that only may be references. */
  visitFrames?(chunk: Address, exact: (target: Address) => void, guessed: (word: Address) => void): void;
}

const FIRST_ROOM = 1 << 20;

/** Why the instances of a class need more than their fields read. */
const SPECIAL = { reference: 1, unloadable: 2, linking: 4, stackChunk: 8 } as const;

export class EdgeReader {
  private readonly starts: AddressSet;
  /** These five are by class id. */
  private readonly referents: readonly (Referent | undefined)[];
  private readonly referentOffsets: Int32Array;
  private readonly isArray: Uint8Array;
  private readonly specials: Uint8Array;
  /** The node of the mirror that each instance keeps alive, or -1. */
  private readonly mirrorNodes: Int32Array;
  private targets = new Int32Array(FIRST_ROOM);
  private labels = new Uint16Array(FIRST_ROOM);
  private edgeCount = 0;
  private badNodes: number[] = [];
  private referenceNodes: number[] = [];

  /** How many edges each object of the batch has. */
  private degrees: Uint32Array = new Uint32Array(0);
  /** The indexes of the batch's special objects that have yet to get their links, last first. */
  private unlinked: number[] = [];
  /** The node of each reference that the walk has just given. */
  private nodes = new Int32Array(0);
  /** Those of the batch's objects, once they are needed. */
  private addresses?: Float64Array;

  constructor(
    private readonly rules: EdgeRules,
    task: Task,
  ) {
    const { starts, classes, unloadableMirrors } = rules;
    const { byId } = classes;
    this.starts = starts;
    this.referents = referentsOf(classes, task);
    this.referentOffsets = Int32Array.from(byId, ({ id }) => this.referents[id]?.offset ?? -1);
    this.isArray = Uint8Array.from(byId, (type) => Number(type.isArray));
    this.mirrorNodes = Int32Array.from(byId, ({ id }) => starts.indexOf(unloadableMirrors[id] ?? 0));
    this.specials = Uint8Array.from(
      byId,
      ({ id, kind }) =>
        (this.referents[id] ? SPECIAL.reference : 0) |
        (this.mirrorNodes[id] >= 0 ? SPECIAL.unloadable : 0) |
        (kind === 'mirror' ? SPECIAL.linking : 0) |
        (kind === 'stackChunk' ? SPECIAL.stackChunk : 0),
    );
    for (const id of rules.linkingClasses) this.specials[id] |= SPECIAL.linking;
  }

  /** `onBatch` sees each batch of the walk too. */
  read(walk: HeapWalk, objectCount: number, onBatch?: (batch: ObjectBatch) => void): PartEdges {
    const firstEdge = new Uint32Array(objectCount);
    const classIds = new (classIdType(this.isArray.length))(objectCount);
    const words = new Uint8Array(objectCount);
    const large: number[] = [];
    const largeWords: number[] = [];
    this.edgeCount = 0;
    this.badNodes = [];
    this.referenceNodes = [];
    let first = 0;
    for (const batch of walk) {
      this.addresses = undefined;
      onBatch?.(batch);
      classIds.set(batch.classIds.subarray(0, batch.count), first);
      for (const index of narrowSizes(batch, words.subarray(first))) {
        large.push(this.nodeOf(batch, index));
        largeWords.push(batch.sizes[index] / WORD);
      }
      const before = this.edgeCount;
      this.degrees = firstEdge.subarray(first, first + batch.count);
      this.unlinked = specialsOf(batch, this.specials);
      walk.readReferences(batch, (references) => this.addAll(batch, references));
      this.linkThrough(batch, batch.count);
      accumulate(this.degrees, before);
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

  private addressOf(batch: ObjectBatch, index: number): Address {
    this.addresses ??= batch.addresses();
    return this.addresses[index];
  }

  private nodeOf(batch: ObjectBatch, index: number): number {
    return this.starts.indexOf(this.addressOf(batch, index));
  }

  private addAll(batch: ObjectBatch, references: ReferenceBatch): void {
    const { holders, offsets, targets, count } = references;
    if (this.nodes.length < count) this.nodes = new Int32Array(holders.length);
    this.starts.indexesOf(targets, count, this.nodes);
    for (let each = 0; each < count; each++) {
      // An object's links come before its fields.
      this.linkThrough(batch, holders[each]);
      const index = holders[each];
      const id = batch.classIds[index];
      const offset = offsets[each];
      const isReferent = offset === this.referentOffsets[id];
      if (isReferent && !this.referents[id]?.keepsAlive) continue;
      if (this.nodes[each] < 0) this.noteBad(this.nodeOf(batch, index), targets[each]);
      // A referent's edge leads back to its own node until it is known whether anything stronger holds the referent.
      else if (isReferent) this.add(index, this.nodeOf(batch, index), labelOf(offset));
      else each = this.addOrdinary(batch, references, each) - 1;
    }
  }

  /** The hot loop. Takes references up to a special object, a referent or a bad one, and gives the index of that. */
  private addOrdinary(batch: ObjectBatch, { holders, offsets, count }: ReferenceBatch, from: number): number {
    this.makeRoom(count - from);
    const { nodes, targets, labels, degrees, referentOffsets, isArray, unlinked } = this;
    const nextSpecial = unlinked.length > 0 ? unlinked[unlinked.length - 1] : batch.count;
    const { classIds } = batch;
    const shift = this.edgeCount - from;
    let each = from;
    for (; each < count; each++) {
      const index = holders[each];
      const id = classIds[index];
      const offset = offsets[each];
      if (index >= nextSpecial || nodes[each] < 0 || offset === referentOffsets[id]) break;
      targets[each + shift] = nodes[each];
      labels[each + shift] = isArray[id] ? LABEL.element : labelOf(offset);
      degrees[index]++;
    }
    this.edgeCount = each + shift;
    return each;
  }

  private linkThrough(batch: ObjectBatch, last: number): void {
    const { unlinked } = this;
    while (unlinked.length > 0 && unlinked[unlinked.length - 1] <= last) this.addLinks(batch, unlinked.pop() as number);
  }

  private addLinks(batch: ObjectBatch, index: number): void {
    const id = batch.classIds[index];
    const special = this.specials[id];
    if (special & SPECIAL.reference) this.referenceNodes.push(this.nodeOf(batch, index));
    if (special & SPECIAL.unloadable) this.add(index, this.mirrorNodes[id], LABEL.heldByVm);
    if (special & SPECIAL.linking)
      for (const { to } of this.rules.links.get(this.addressOf(batch, index)) ?? []) this.addLink(index, to);
    if (special & SPECIAL.stackChunk) this.addFrames(index, this.addressOf(batch, index));
  }

  private addFrames(index: number, chunk: Address): void {
    const node = this.starts.indexOf(chunk);
    const addExact = (target: Address): void => {
      if (this.starts.has(target)) this.addLink(index, target);
      else this.noteBad(node, target);
    };
    try {
      this.rules.visitFrames?.(chunk, addExact, (word) => this.addLink(index, word));
    } catch (error) {
      // A dead chunk's frames can name code that is gone. Those of live chunks are read again, and failures reported then.
      if (!(error instanceof ImageError)) throw error;
      this.noteBad(node, 0);
    }
  }

  private addLink(index: number, target: Address): void {
    const node = this.starts.indexOf(target);
    if (node >= 0) this.add(index, node, LABEL.heldByVm);
  }

  private add(index: number, node: number, label: number): void {
    this.makeRoom(1);
    this.targets[this.edgeCount] = node;
    this.labels[this.edgeCount++] = label;
    this.degrees[index]++;
  }

  private makeRoom(count: number): void {
    if (this.edgeCount + count > this.targets.length) this.resize(2 * (this.edgeCount + count));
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
    if (this.badNodes.at(-1) !== node && !this.rules.mayBeLeftOut(target)) this.badNodes.push(node);
  }
}

const labelOf = (offset: number): number => (offset > LABEL_UNIT * LABEL.largest ? LABEL.element : offset / LABEL_UNIT);

/** The indexes of the objects whose class is special, last first. */
function specialsOf({ classIds, count }: ObjectBatch, specials: Uint8Array): number[] {
  const found: number[] = [];
  for (let index = count - 1; index >= 0; index--) if (specials[classIds[index]]) found.push(index);
  return found;
}

/** Turns each object's number of edges into the number of its first edge. */
function accumulate(degrees: Uint32Array, before: number): void {
  for (let index = 0, next = before; index < degrees.length; index++) {
    const degree = degrees[index];
    degrees[index] = next;
    next += degree;
  }
}

/** Gives the indexes of the objects whose size does not fit. */
function narrowSizes({ sizes, count }: ObjectBatch, words: Uint8Array): number[] {
  const large: number[] = [];
  for (let index = 0; index < count; index++) {
    const isLarge = sizes[index] >= WORD * LARGE_WORDS;
    words[index] = isLarge ? LARGE_WORDS : sizes[index] / WORD;
    if (isLarge) large.push(index);
  }
  return large;
}
