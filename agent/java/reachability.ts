// What keeps objects alive: the references between them, the GC roots, and the links that only the VM knows.

import type { Address } from '../base/address.js';
import type { Task } from '../base/task.js';
import type { NumberedObjects } from './object-arrays.js';
import type { Root } from './roots.js';

/** A reference that no field holds, and that the VM keeps for an object. One leads from a class loader to each of its classes. */
export interface HiddenLink {
  readonly from: Address;
  readonly to: Address;
  /** As a path shows it, such as `<loaded class>`. */
  readonly name: string;
}

/** Reads the frames that an unmounted virtual thread keeps in the heap, in its stack chunks. */
export interface FrozenFrames {
  /** What a path calls the step from a chunk to an object that its frames hold. */
  readonly stepName: string;
  /** The objects that the frames of a chunk refer to. */
  referencesOf(chunk: Address): Address[];
  /** What the code of those frames keeps alive, such as their classes. Code that an earlier call has met is left out. */
  newRootsOf(chunk: Address): Root[];
}

/** The part of a HeapSource from which the object graph is built. */
export interface ReachabilitySource {
  /**
   * True if the image has lost some holders, as a truncated heap dump has. An object that no root reaches may then be live, so
   * the graph keeps it, under a root of the kind `lost holder`.
   */
  readonly hasLostHolders: boolean;

  /** Numbers all objects, and reads their references. This is the hot loop of the graph, so each source has its own. */
  readObjects(task: Task): NumberedObjects;

  /** The GC roots, and the VM's weak handles. A root may be stale, so the caller checks that an object starts there. */
  roots(task: Task): Iterable<Root>;

  /** Says why a root is one, such as `stack of thread "main", frame Shop.run:12`. */
  rootName(root: Root, task: Task): string;

  /** Tells the task if the image lacks some roots, as when it does not have a running thread's registers. */
  reportMissingRoots(task: Task): void;

  hiddenLinks(task: Task): readonly HiddenLink[];

  /** The name of an edge whose label is `LABEL.heldByVm`. */
  hiddenEdgeName(from: Address, to: Address): string;

  /** Each call gives a new reader, which has met no code yet. */
  frozenFrames(task: Task): FrozenFrames;

  /** The objects that a collection in progress had marked as live, even if no path to them can be read. Undefined if none was. */
  markedObjects(task: Task): Iterable<Address> | undefined;

  /** Gives a test of whether the next collection will clear a SoftReference because it has gone unused. */
  softReferenceExpiry(task: Task): (reference: Address) => boolean;

  /** For a root that leads to no object: true if that is damage, and false if the root may just be out of date. */
  isDamagedRoot(root: Root, task: Task): boolean;

  /** For a live object with a reference that leads to no object: true if that is damage. */
  isDamagedHolder(holder: Address, task: Task): boolean;
}
