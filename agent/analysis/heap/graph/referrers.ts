import type { Address } from '../../../base/address.js';
import { hex } from '../../../base/address.js';
import { ImageError } from '../../../base/errors.js';
import type { Task } from '../../../base/task.js';
import type { Referent } from '../../../hotspot/classes/java-class.js';
import { classLinks } from '../../../hotspot/classes/loaders/class-links.js';
import { FrozenCode } from '../../../hotspot/gc/roots/frozen-code.js';
import { runtimeRoots } from '../../../hotspot/gc/roots/roots.js';
import type { Batch } from '../../../hotspot/oops/batch.js';
import { javaHeap } from '../../../hotspot/oops/java-heap.js';
import { FrameReader } from '../../../hotspot/threads/frames/frame-reader.js';
import { readChunk } from '../../../hotspot/threads/frames/layout.js';
import { visitChunkReferences } from '../../../hotspot/threads/frames/stack-chunks.js';
import type { Vm } from '../../../typedb/vm.js';
import { objectGraph } from './build-graph.js';
import { chunkFramesStep } from './object-graph.js';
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
  let code: FrozenCode | undefined;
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
      const held: Address[] = [];
      try {
        const reader = FrameReader.of(objects);
        const chunk = readChunk(objects, address);
        visitChunkReferences(reader, chunk, (target) => held.push(target));
        code ??= new FrozenCode(reader);
        for (const root of code.rootsOf(chunk))
          if (root.object === object) found.push({ via: rootName(objects, root, task), isWeak: false });
      } catch (error) {
        // A dead chunk's frames can name code that is gone.
        if (!(error instanceof ImageError) || objectGraph(vm, task).isLive(address))
          task.recover(`the frames of the stack chunk at ${hex(address)}`, error);
      }
      if (held.includes(object)) found.push({ address, via: chunkFramesStep(vm), isWeak: false });
    }
    yield* found.splice(0);
  }
}
