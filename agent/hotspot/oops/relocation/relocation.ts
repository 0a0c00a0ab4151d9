// Finds each object in an image that was taken while a collection was moving them. docs/collections.md says what can be
// read at each stage.

import { type Address, rangeAt } from '../../../base/address.js';
import { AddressSet } from '../../../base/address-set.js';
import type { Task } from '../../../base/task.js';
import type { JavaClass } from '../../../java/classes.js';
import { forwardeeOf, isForwarded } from '../../gc/forwarding/layout.js';
import { heapOf } from '../../gc/heap.js';
import { summaryRegionAt } from '../../gc/parallel/layout.js';
import type { Pause } from '../../gc/pause/pause.js';
import type { OopReader } from '../oop-reader.js';
import { AdjustedSlots, type Interpretation } from './adjusted-slots.js';
import { g1LiveObjects, inShadow, parallelLiveObjects, summarizedLiveObjects } from './bitmaps.js';
import type { LiveObjects } from './live-objects.js';
import { liveObjectsInMarkWords } from './mark-words.js';

/** Where the objects are, in an image that was taken during a pause. */
export interface Relocation {
  /** Gives the address at which a reference's object can be read, from the reference's value and the slot that it is in. */
  forward(address: Address, slot: Address): Address;
  /** Objects that the collector had found to be live, whether a path to them can still be read or not. */
  readonly marked?: AddressSet;
  /** How many objects the collector had marked, including those that cannot be found any more. */
  readonly markedCount?: number;
  /** How many references could mean either of two objects. */
  readonly doubtful?: number;
  /** The new copies to which a forwarding pointer has led. One may be only half written. */
  readonly copies?: AddressSet;
}

export const UNMOVED: Relocation = { forward: (address) => address };

/**
 * Whether the collector has finished writing a copy. Each of its references must equal the original's, or lead to where
 * that object has moved.
 */
function hasReferencesOf({ vm, references }: OopReader, copy: Address, original: Address, type: JavaClass): boolean {
  // The collector itself changes the fields of a Reference.
  if (type.referent) return true;
  return type.referenceOffsets.every((offset) => {
    const [before, now] = [original, copy].map((object) => references.unforwarded(object + offset));
    return now === before || (rangeAt(heapOf(vm).spaces, before) !== undefined && now === forwardeeOf(vm, before));
  });
}

function whileCopying(objects: OopReader): Relocation {
  const { vm } = objects;
  const { spaces, collector } = heapOf(vm);
  const copies = new AddressSet(spaces);
  // Only the spaces that are being emptied have forwarding pointers. In its old space, CMS sets the same bits of the mark word
  // to link the objects that it has promoted.
  const emptied = spaces.filter(({ generation }) => generation === 'young' || collector.name === 'G1');
  const forward = (object: Address): Address => {
    if (object >= (rangeAt(emptied, object)?.top ?? 0) || !isForwarded(vm, object)) return object;
    const copy = forwardeeOf(vm, object);
    const type = objects.plausibleClass(copy);
    // A worker can claim an object before it copies the header.
    const original = objects.layout.hasCompactHeaders ? undefined : objects.tryClassOf(object);
    if (!type || (original && (original !== type || !hasReferencesOf(objects, copy, object, type)))) return object;
    copies.add(copy);
    return copy;
  };
  return { forward, copies };
}

/** Makes a lookup from a live object's old address, or from its new one, to the address at which it can be read now. */
function placesBy(
  objects: OopReader,
  keys: LiveObjects['origins'],
  { places }: LiveObjects,
): (key: Address) => Address | undefined {
  const set = new AddressSet(heapOf(objects.vm).spaces.map((space) => ({ ...space, top: space.end })));
  for (let index = 0; index < keys.length; index++) set.add(keys.at(index));
  const byRank = new Float64Array(set.seal());
  for (let index = 0; index < keys.length; index++) byRank[set.indexOf(keys.at(index))] = places.at(index);
  return (key) => (set.has(key) ? byRank[set.indexOf(key)] : undefined);
}

function liveObjectsOf(objects: OopReader, { stage, records }: Pause, task: Task): LiveObjects {
  const isMoving = stage === 'moving';
  if (records === 'mark words') return liveObjectsInMarkWords(objects, isMoving, task);
  if (records === 'bitmap and summary') return summarizedLiveObjects(objects, isMoving, task);
  return (heapOf(objects.vm).collector.name === 'G1' ? g1LiveObjects : parallelLiveObjects)(objects, isMoving, task);
}

function whileCompacting(objects: OopReader, pause: Pause, task: Task): Relocation {
  const { vm } = objects;
  const { spaces, collector } = heapOf(vm);
  const live = liveObjectsOf(objects, pause, task);
  const marked = new AddressSet(spaces);
  for (let index = 0; index < live.length; index++) marked.add(live.places.at(index));
  const known = { marked, markedCount: live.markedCount };
  const byNew = placesBy(objects, live.destinations, live);
  // Parallel, through 22, rewrites an object's references as it moves it. The others rewrite all of them first.
  const rewritesLate = pause.records === 'bitmap and summary';
  if (pause.stage === 'moving' && !rewritesLate) {
    const hasShadows = collector.name === 'Parallel' && pause.records !== 'mark words';
    const arrived = (address: Address): Address =>
      hasShadows && rangeAt(spaces, address) ? inShadow(summaryRegionAt(vm)(address), address) : address;
    return { ...known, forward: (address) => byNew(address) ?? arrived(address) };
  }
  const byOld = placesBy(objects, live.origins, live);
  const interpretationOf = (address: Address): Interpretation => {
    const asOld = byOld(address);
    const asNew = byNew(address);
    if (asOld === asNew) return undefined;
    if (asOld === undefined) return 'new';
    return asNew === undefined ? 'old' : 'either';
  };
  const adjusted = new AdjustedSlots(objects, marked, interpretationOf, task);
  const areRootsNew = pause.stage === 'moving' || adjusted.hasBegun;
  const forward = (address: Address, slot: Address): Address => {
    const asOld = byOld(address);
    const asNew = byNew(address);
    if (asOld === undefined || asNew === undefined || asOld === asNew) return asOld ?? asNew ?? address;
    return (rangeAt(spaces, slot) ? adjusted.has(slot) : areRootsNew) ? asNew : asOld;
  };
  return { ...known, forward, doubtful: adjusted.doubtful };
}

/** Reads the records of a collection that was copying or compacting objects. */
export function findRelocation(objects: OopReader, pause: Pause, task: Task): Relocation {
  if (pause.stage === 'copying' || pause.stage === 'unknown') return whileCopying(objects);
  return (
    task.attempt("the collector's record of where objects go", () => whileCompacting(objects, pause, task)) ?? UNMOVED
  );
}
