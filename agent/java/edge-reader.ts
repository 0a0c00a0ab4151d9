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

export class EdgeReader {
  private readonly starts: AddressSet;
  private readonly referents: readonly (Referent | undefined)[];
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
    this.isSpecial = Uint8Array.from(byId, ({ id, kind }) =>
      Number(kind === 'mirror' || kind === 'stackChunk' || Boolean(unloadableMirrors[id] || this.referents[id])),
    );
    for (const id of rules.linkingClasses) this.isSpecial[id] = 1;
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
      const firstOfBatch = firstEdge.subarray(first);
      this.opened = 0;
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

  private addressOf(batch: ObjectBatch, index: number): Address {
    this.addresses ??= batch.addresses();
    return this.addresses[index];
  }

  private nodeOf(batch: ObjectBatch, index: number): number {
    return this.starts.indexOf(this.addressOf(batch, index));
  }

  /** The hot loop. */
  private addAll(
    batch: ObjectBatch,
    { holders, offsets, targets, count }: ReferenceBatch,
    firstEdge: Uint32Array,
  ): void {
    const { starts, referentOffsets, isArray } = this;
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
      if (node < 0) this.noteBad(this.nodeOf(batch, index), targets[each]);
      // A referent's edge leads back to its own node until it is known whether anything stronger holds the referent.
      else this.add(isReferent ? this.nodeOf(batch, index) : node, label);
    }
  }

  private openThrough(batch: ObjectBatch, last: number, firstEdge: Uint32Array): void {
    for (let index = this.opened; index <= last; index++) {
      firstEdge[index] = this.edgeCount;
      if (this.isSpecial[batch.classIds[index]]) this.addLinks(batch, index);
    }
    this.opened = last + 1;
  }

  private addLinks(batch: ObjectBatch, index: number): void {
    const { classes, links, unloadableMirrors } = this.rules;
    const object = this.addressOf(batch, index);
    const id = batch.classIds[index];
    if (this.referents[id]) this.referenceNodes.push(this.starts.indexOf(object));
    this.addLink(unloadableMirrors[id] ?? 0);
    for (const { to } of links.get(object) ?? []) this.addLink(to);
    if (classes.byId[id].kind === 'stackChunk') this.addFrames(this.starts.indexOf(object), object);
  }

  private addFrames(node: number, chunk: Address): void {
    const addExact = (target: Address): void => {
      if (this.starts.has(target)) this.addLink(target);
      else this.noteBad(node, target);
    };
    try {
      this.rules.visitFrames?.(chunk, addExact, (word) => this.addLink(word));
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
    if (this.badNodes.at(-1) !== node && !this.rules.mayBeLeftOut(target)) this.badNodes.push(node);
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
