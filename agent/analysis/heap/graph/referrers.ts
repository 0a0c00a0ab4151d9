import type { Address } from '../../../base/address.js';
import type { Task } from '../../../base/task.js';
import type { Referent } from '../../../hotspot/classes/java-class.js';
import { classLinks } from '../../../hotspot/classes/loaders/class-links.js';
import { runtimeRoots } from '../../../hotspot/gc/roots/roots.js';
import type { Batch } from '../../../hotspot/oops/batch.js';
import { stackCandidates } from '../../../hotspot/oops/candidates.js';
import { javaHeap } from '../../../hotspot/oops/java-heap.js';
import type { Vm } from '../../../typedb/vm.js';
import { CHUNK_FRAMES } from './object-graph.js';
import { rootName } from './root-names.js';

export interface Referrer {
  /** Absent for a root. */
  readonly address?: Address;
  readonly via: string;
  /** Set for a weak handle, and for a soft, weak or phantom reference. */
  readonly isWeak: boolean;
  /** Set for the referent of a Reference. */
  readonly strength?: Referent['strength'];
}

/** All that points at an object, roots first. It needs one walk and no graph, and so includes garbage. */
export function* referrersOf(vm: Vm, object: Address, task: Task): Generator<Referrer> {
  const heap = javaHeap(vm, task);
  const walk = heap.walk();
  const { objects } = heap;
  const { roots, links } = classLinks(vm, task);
  const own = roots.filter((root) => root.object === object);
  for (const root of runtimeRoots(vm, task)) if (root.object === object) own.push(root);
  for (const [via, isWeak] of new Map(own.map((root) => [rootName(objects, root, task), root.kind === 'weak handle'])))
    yield { via, isWeak };
  for (const { from, to, name } of links) if (to === object) yield { address: from, via: name, isWeak: false };

  const chunkId = heap.classes.find(({ kind }) => kind === 'stackChunk')?.id ?? -1;
  const found: Referrer[] = [];
  let batch: Batch;
  const visit = (index: number, offset: number, target: Address): void => {
    if (target !== object) return;
    const address = batch.base + batch.offsets[index];
    const { referent } = heap.classes[batch.classIds[index]];
    const strength = offset === referent?.offset ? referent.strength : undefined;
    const via = task.attempt("a field's name", () => objects.slotName(address, address + offset)) ?? `+${offset}`;
    found.push({ address, via, isWeak: strength !== undefined && strength !== 'finalizer', strength });
  };
  for (batch of walk) {
    walk.references(batch, visit);
    const classIds = batch.classIds.subarray(0, chunkId < 0 ? 0 : batch.count);
    for (let index = classIds.indexOf(chunkId); index >= 0; index = classIds.indexOf(chunkId, index + 1)) {
      const address = batch.base + batch.offsets[index];
      const holds = task.attempt("a virtual thread's frames", () =>
        [...stackCandidates(vm, objects.chunkStack(address))].some((each) => each.object === object),
      );
      if (holds) found.push({ address, via: CHUNK_FRAMES, isWeak: false });
    }
    yield* found.splice(0);
  }
}
