// Finds everything that refers to one object.

import { type Address, hex } from '../../../base/address.js';
import { ImageError } from '../../../base/errors.js';
import type { Task } from '../../../base/task.js';
import type { Referent } from '../../../java/classes.js';
import type { HeapSource } from '../../../java/heap-source.js';
import type { ObjectBatch } from '../../../java/heap-walk.js';
import type { Root } from '../../../java/roots.js';
import { objectGraph } from './build-graph.js';

export interface Referrer {
  /** The object that has the reference. Absent for a root. */
  readonly address?: Address;
  /** The name of the root, or of the field or element. */
  readonly via: string;
  /** Absent for an ordinary, strong reference. One of the VM's weak handles is `weak`. */
  readonly strength?: Referent['strength'];
}

/**
 * Virtual threads keep their frames in stack chunks on the heap. This finds the chunks whose frames refer to the object,
 * directly or through the constants of their compiled code.
 */
function chunkSearch(heap: HeapSource, object: Address, task: Task): (batch: ObjectBatch, found: Referrer[]) => void {
  const { reachability } = heap;
  const chunkId = heap.classes(task).byId.find(({ kind }) => kind === 'stackChunk')?.id;
  if (chunkId === undefined) return () => {};
  const frames = reachability.frozenFrames(task);
  return (batch, found) => {
    const classIds = batch.classIds.subarray(0, batch.count);
    let addresses: Float64Array | undefined;
    for (let index = classIds.indexOf(chunkId); index >= 0; index = classIds.indexOf(chunkId, index + 1)) {
      addresses ??= batch.addresses();
      const address = addresses[index];
      let isHeld = false;
      try {
        isHeld = frames.referencesOf(address).includes(object);
        for (const root of frames.newRootsOf(address))
          if (root.object === object) found.push({ via: reachability.rootName(root, task) });
      } catch (error) {
        // A dead chunk's frames can name code that is gone, which is no damage.
        if (!(error instanceof ImageError) || objectGraph(heap, task).isLive(address))
          task.recover(`the frames of the stack chunk at ${hex(address)}`, error);
      }
      if (isHeld) found.push({ address, via: frames.stepName });
    }
  };
}

/** Everything that points at an object, the roots first. It takes one walk and no graph, so it includes garbage. */
export function* referrersOf(heap: HeapSource, object: Address, task: Task): Generator<Referrer> {
  const { reachability } = heap;
  const walk = heap.walk(task);
  const objects = heap.objects(task);
  const roots = new Map<string, Root>();
  for (const root of reachability.roots(task))
    if (root.object === object) roots.set(reachability.rootName(root, task), root);
  for (const [via, { kind }] of roots) yield kind === 'weak handle' ? { via, strength: 'weak' } : { via };
  for (const { from, to, name } of reachability.hiddenLinks(task))
    if (to === object) yield { address: from, via: name };

  const addChunks = chunkSearch(heap, object, task);
  const found: Referrer[] = [];
  for (const batch of walk) {
    let addresses: Float64Array | undefined;
    walk.readReferences(batch, ({ holders, offsets, targets, count }) => {
      const used = targets.subarray(0, count);
      for (let each = used.indexOf(object); each >= 0; each = used.indexOf(object, each + 1)) {
        addresses ??= batch.addresses();
        const address = addresses[holders[each]];
        const offset = offsets[each];
        const { referent } = objects.classes.byId[batch.classIds[holders[each]]];
        const via = task.attempt("a field's name", () => objects.nameAtOffset(address, offset)) ?? `+${offset}`;
        found.push({ address, via, strength: offset === referent?.offset ? referent.strength : undefined });
      }
    });
    addChunks(batch, found);
    yield* found.splice(0);
  }
}
