// HotSpot's rules for what keeps an object alive: its roots, and the references that are not in fields.

import { type Address, rangeAt } from '../../base/address.js';
import { Task } from '../../base/task.js';
import type { NumberedObjects } from '../../java/object-arrays.js';
import type { FrozenFrames, HiddenLink, ReachabilitySource } from '../../java/reachability.js';
import type { Root } from '../../java/roots.js';
import type { Vm } from '../../typedb/vm.js';
import { heapOf } from '../gc/heap.js';
import { isUnsettled } from '../gc/pause/pause.js';
import { objectReader, relocationOf } from '../oops/readers.js';
import { FrameReader } from '../threads/frames/frame-reader.js';
import { readChunk } from '../threads/frames/layout.js';
import { areChunksExact, visitChunkReferences } from '../threads/frames/stack-chunks.js';
import { reportMissingRegisters } from '../threads/missing-registers.js';
import { numberObjects } from './numbered-objects.js';
import { mayBeLeftOut, objectStarts } from './parts/object-starts.js';
import { classLinks, linksByHolder } from './roots/class-links.js';
import { FrozenCode } from './roots/frozen-code.js';
import { rootName } from './roots/root-names.js';
import { runtimeRoots } from './roots/roots.js';
import { expiryTest } from './soft-references.js';
import { tracedObjects } from './walk/trace.js';

const chunkFramesStep = (vm: Vm): string => `<stack frames>${areChunksExact(vm) ? '' : ' (conservative)'}`;

/**
 * What keeps objects alive in a HotSpot VM. Beside roots and hidden links, it supplies the edges from a virtual
 * thread's stack chunk to what its frames hold, and says which unreadable references are damage.
 */
export class HotSpotReachability implements ReachabilitySource {
  readonly hasLostHolders = false;

  constructor(private readonly vm: Vm) {}

  readObjects(task: Task): NumberedObjects {
    return numberObjects(this.vm, task);
  }

  *roots(task: Task): Generator<Root> {
    yield* classLinks(this.vm, task).roots;
    yield* runtimeRoots(this.vm, task);
  }

  rootName(root: Root, task: Task): string {
    return rootName(objectReader(this.vm, task), root, task);
  }

  reportMissingRoots(task: Task): void {
    // If the JVM was not paused, every answer about paths is partial already.
    if (!this.vm.image.wasRunning) reportMissingRegisters(this.vm, task);
  }

  hiddenLinks(task: Task): readonly HiddenLink[] {
    return classLinks(this.vm, task).links;
  }

  hiddenEdgeName(from: Address, to: Address): string {
    const { vm } = this;
    // The graph that has this edge was built from the same links.
    const task = Task.reportedElsewhere();
    const link = linksByHolder(vm, task)
      .get(from)
      ?.find((each) => each.to === to);
    return link?.name ?? (objectReader(vm, task).classOf(from).kind === 'stackChunk' ? chunkFramesStep(vm) : '<class>');
  }

  frozenFrames(task: Task): FrozenFrames {
    const objects = objectReader(this.vm, task);
    let code: FrozenCode | undefined;
    return {
      get stepName() {
        return chunkFramesStep(objects.vm);
      },
      referencesOf(chunk) {
        const held: Address[] = [];
        visitChunkReferences(FrameReader.of(objects), readChunk(objects, chunk), (target) => held.push(target));
        return held;
      },
      newRootsOf(chunk) {
        code ??= new FrozenCode(FrameReader.of(objects));
        return code.rootsOf(readChunk(objects, chunk));
      },
    };
  }

  markedObjects(task: Task): Iterable<Address> | undefined {
    return relocationOf(this.vm, task).marked?.members();
  }

  softReferenceExpiry(task: Task): (reference: Address) => boolean {
    return expiryTest(objectReader(this.vm, task));
  }

  isDamagedRoot({ kind, object, thread }: Root, task: Task): boolean {
    const { vm } = this;
    const { spaces, pause } = heapOf(vm);
    // A free slot in a block of JNI handles points to the next free slot.
    if (kind === 'JNI global' && !rangeAt(spaces, object)) return false;
    // Null is no damage. A thread's roots are judged where they are read, in roots.ts, which knows whether they are exact. In a
    // pause, any root may be half updated.
    if (object === 0 || thread || pause) return false;
    return !mayBeLeftOut(objectReader(vm, task), objectStarts(vm, task).gaps, object);
  }

  isDamagedHolder(holder: Address, task: Task): boolean {
    const { pause, mustBeTraced } = heapOf(this.vm);
    if (isUnsettled(pause)) return false;
    // An object that only a stale word on a stack leads to may be dead, and what it referred to may have been freed.
    return !(mustBeTraced && tracedObjects(this.vm, task).guessed.has(holder));
  }
}
