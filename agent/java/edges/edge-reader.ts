// Turns the objects of one part of a heap, and their references, into the arrays of the object graph.

import { type Address, WORD } from '../../base/address.js';
import type { AddressSet } from '../../base/address-set.js';
import { ImageError } from '../../base/errors.js';
import type { Task } from '../../base/task.js';
import { Parcels, type Receipt } from '../../io/parcels.js';
import { type JavaClasses, type Referent, referentsOf } from '../classes.js';
import type { HeapWalk, ObjectBatch, ReferenceBatch } from '../heap-walk.js';
import { classIdType, LABEL, LABEL_UNIT, type ObjectArrays } from '../object-arrays.js';
import { EdgeBuffer } from './edge-buffer.js';
import { AT_ONCE, IS_ARRAY, IS_SPECIAL, NO_REFERENT, RULE_SHIFT } from './memory-map.js';

/** The objects are in the order of the walk, and the edges are counted from the part's first. */
export type PartEdges = ObjectArrays & {
  /** The nodes that have a reference which leads to no object. */
  readonly badNodes: Int32Array;
  /** To be released once the arrays have been copied. */
  readonly receipt: Receipt;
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

/** No batch has more objects, but for the one with all the mirrors of a dump. */
const MOST_OBJECTS = 1 << 15;

/** Why the instances of a class need more than their fields read. */
const SPECIAL = { reference: 1, unloadable: 2, linking: 4, stackChunk: 8 } as const;

export class EdgeReader {
  private readonly starts: AddressSet;
  /** These three are by class id. */
  private readonly referents: readonly (Referent | undefined)[];
  private readonly specials: Uint8Array;
  /** The node of the mirror that each instance keeps alive, or -1. */
  private readonly mirrorNodes: Int32Array;
  private readonly edges: EdgeBuffer;
  private readonly parcels = new Parcels();
  /** For each object of the part. They are used again for the next. */
  private perObject: Pick<ObjectArrays, 'firstEdge' | 'classIds' | 'words'>;
  private badNodes: number[] = [];
  private referenceNodes: number[] = [];

  /** The indexes of the batch's special objects, and how many of them have got their links. */
  private unlinked: Int32Array = new Int32Array(0);
  private linked = 0;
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
    const classRules = Int32Array.from(
      byId,
      ({ id, isArray }) =>
        ((this.referents[id]?.offset ?? NO_REFERENT) << RULE_SHIFT) |
        (isArray ? IS_ARRAY : 0) |
        (this.specials[id] ? IS_SPECIAL : 0),
    );
    this.edges = new EdgeBuffer(classRules, Math.max(MOST_OBJECTS, byId.length));
    this.perObject = this.arraysFor(0);
  }

  /** `onBatch` sees each batch of the walk too. */
  read(walk: HeapWalk, objectCount: number, onBatch?: (batch: ObjectBatch) => void): PartEdges {
    if (this.perObject.words.length < objectCount) this.perObject = this.arraysFor(2 * objectCount);
    const { edges } = this;
    const firstEdge = this.perObject.firstEdge.subarray(0, objectCount);
    const classIds = this.perObject.classIds.subarray(0, objectCount);
    const words = this.perObject.words.subarray(0, objectCount);
    const large: number[] = [];
    const largeWords: number[] = [];
    edges.clear();
    this.badNodes = [];
    this.referenceNodes = [];
    let first = 0;
    for (const batch of walk) {
      this.addresses = undefined;
      onBatch?.(batch);
      const found = edges.startBatch(batch);
      classIds.set(batch.classIds.subarray(0, batch.count), first);
      words.set(found.words, first);
      for (const index of found.large) {
        large.push(this.nodeOf(batch, index));
        largeWords.push(batch.sizes[index] / WORD);
      }
      const before = edges.edgeCount;
      this.unlinked = found.specials;
      this.linked = 0;
      walk.readReferences(batch, (references) => {
        for (let done = 0; done < references.count; done += AT_ONCE) this.addSome(batch, references, done);
      });
      this.linkThrough(batch, batch.count);
      firstEdge.set(edges.finishBatch(batch.count, before), first);
      first += batch.count;
    }
    const { targets, labels, isReused } = edges.finishPart();
    return {
      targets,
      labels,
      ...this.parcels.pack({ firstEdge, classIds, words, ...(isReused && { targets, labels }) }),
      largeNodes: Int32Array.from(large),
      largeWords: Uint32Array.from(largeWords),
      referenceNodes: Int32Array.from(this.referenceNodes),
      badNodes: Int32Array.from(this.badNodes),
    };
  }

  private arraysFor(count: number): typeof this.perObject {
    const classIds = new (classIdType(this.specials.length))(count);
    return { firstEdge: new Uint32Array(count), classIds, words: new Uint8Array(count) };
  }

  private addressOf(batch: ObjectBatch, index: number): Address {
    this.addresses ??= batch.addresses();
    return this.addresses[index];
  }

  private nodeOf(batch: ObjectBatch, index: number): number {
    return this.starts.indexOf(this.addressOf(batch, index));
  }

  /** The kernel adds the ordinary references, and stops at each that needs more. */
  private addSome(batch: ObjectBatch, references: ReferenceBatch, first: number): void {
    const { edges } = this;
    const { holders, offsets, targets } = references;
    const count = Math.min(AT_ONCE, references.count - first);
    edges.load(references, first, first + count, this.starts);
    for (let each = 0; each < count; ) {
      const index = holders[first + each];
      // An object's links come before its fields.
      const nextSpecial = this.linkThrough(batch, index);
      const next = edges.addLoaded(each, count, nextSpecial);
      if (next > each) {
        each = next;
        continue;
      }
      const referent = this.referents[batch.classIds[index]];
      const isIgnored = offsets[first + each] === referent?.offset && !referent.keepsAlive;
      if (!isIgnored && edges.nodes[each] < 0) this.noteBad(this.nodeOf(batch, index), targets[first + each]);
      // A referent's edge leads back to its own node until it is known whether anything stronger holds the referent.
      else if (!isIgnored) edges.add(index, this.nodeOf(batch, index), offsets[first + each] / LABEL_UNIT);
      each++;
    }
  }

  /** Adds the links of the objects up to `last`, and gives the index of the next that is special. */
  private linkThrough(batch: ObjectBatch, last: number): number {
    const { unlinked } = this;
    while (this.linked < unlinked.length && unlinked[this.linked] <= last)
      this.addLinks(batch, unlinked[this.linked++]);
    return this.linked < unlinked.length ? unlinked[this.linked] : batch.count;
  }

  private addLinks(batch: ObjectBatch, index: number): void {
    const id = batch.classIds[index];
    const special = this.specials[id];
    if (special & SPECIAL.reference) this.referenceNodes.push(this.nodeOf(batch, index));
    if (special & SPECIAL.unloadable) this.edges.add(index, this.mirrorNodes[id], LABEL.heldByVm);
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
    if (node >= 0) this.edges.add(index, node, LABEL.heldByVm);
  }

  private noteBad(node: number, target: Address): void {
    if (this.badNodes.at(-1) !== node && !this.rules.mayBeLeftOut(target)) this.badNodes.push(node);
  }
}
