import { type Address, rangeAt, sizeOf } from '../../../base/address.js';
import { AddressSet } from '../../../base/address-set.js';
import type { Task } from '../../../base/task.js';
import { relocationOf } from '../../../hotspot/gc/forwarding/relocation.js';
import { heapOf } from '../../../hotspot/gc/heap.js';
import { isUnsettled } from '../../../hotspot/gc/pause/pause.js';
import type { Batch } from '../../../hotspot/oops/batch.js';
import { javaHeap } from '../../../hotspot/oops/java-heap.js';
import type { ObjectReader } from '../../../hotspot/oops/object-reader.js';
import { mayHoldUnfinishedObject } from '../../../hotspot/oops/walk/allocation.js';
import { tracedObjects } from '../../../hotspot/oops/walk/trace.js';
import type { Vm } from '../../../typedb/vm.js';
import { objectGraph } from '../../heap/graph/build-graph.js';
import type { CardCheck, ReferenceDescriber } from './cards.js';
import type { Finding, Findings } from './findings.js';

export function describer(objects: ObjectReader, task: Task): ReferenceDescriber {
  return (object, slot, target) => ({
    object,
    slot,
    target,
    class: objects.classOf(object).name,
    field: task.attempt("a field's name", () => objects.slotName(object, slot)),
  });
}

type Verdict = 'violation' | 'in-flight' | 'dead';

/** Judges a reference that leads to no object. */
function judge(vm: Vm, holder: Address, target: Address, task: Task): Verdict {
  const { spaces, mustBeTraced, collecting, pause, collector } = heapOf(vm);
  if (mustBeTraced) {
    if (tracedObjects(vm, task).guessed.has(holder)) return 'dead';
    if (!collecting) return 'violation';
    return !pause || isUnsettled(pause) || relocationOf(vm, task).copies?.has(holder) ? 'in-flight' : 'violation';
  }
  // Memory that was just handed out still holds old objects. A walk from end to end meets them, and they can hide new ones.
  const mayBeMisread = (address: Address): boolean => {
    const space = rangeAt(spaces, address);
    return space !== undefined && address < space.top && mayHoldUnfinishedObject(vm, space, task);
  };
  if (mayBeMisread(holder) || mayBeMisread(target)) return 'in-flight';
  // These free memory without visiting all the dead objects that refer to it.
  const leavesDangling = collector.name === 'G1' || collector.name === 'CMS';
  const isDead = leavesDangling && !task.disregarding('bad-reference', (own) => objectGraph(vm, own)).isLive(holder);
  return isDead ? 'dead' : 'violation';
}

/** Walks the heap twice: to learn where objects start, and then to follow each reference. */
export function verifyHeap(
  vm: Vm,
  findings: Findings,
  cards: CardCheck | undefined,
  task: Task,
): { objects: number; references: number } {
  const heap = javaHeap(vm, task);
  const first = heap.walk({ label: 'Checking headers' });
  const { objects } = heap;
  const starts = new AddressSet(heap.spaces);
  const checked = { objects: 0, references: 0 };
  for (const batch of first) {
    starts.addAll(batch.base, batch.offsets, batch.count);
    checked.objects += batch.count;
    const last = batch.count - 1;
    const start = batch.base + batch.offsets[last];
    cards?.noteLastObject(batch.space, { start, end: start + batch.sizes[last] }, heap.classes[batch.classIds[last]]);
  }
  for (const gap of first.gaps.filter(({ isDamage }) => isDamage)) {
    findings.unlessInFlight('bad-header', () => ({
      object: gap.start,
      message: `the header names no class or an impossible size; ${sizeOf(gap)} bytes were skipped`,
    }));
  }

  if (first.unfinishedBytes > 0)
    findings.notChecked.push(`${first.unfinishedBytes} bytes without a header, where a thread seems to be allocating`);

  let unchecked = 0;
  const describe = describer(objects, task);

  let batch: Batch;
  let checksCards = false;
  const visit = (index: number, offset: number, target: Address): void => {
    checked.references++;
    const isStart = starts.has(target);
    if (isStart && !checksCards) return;
    const object = batch.base + batch.offsets[index];
    if (isStart) {
      if (cards?.matters(object, target))
        cards.check(object, object + offset, target, heap.classes[batch.classIds[index]].isArray);
    } else if (!first.mayHaveLeftOut(target)) {
      const details = (): Omit<Finding, 'kind' | 'severity'> => ({
        ...describe(object, object + offset, target),
        message: 'the reference does not lead to the start of an object',
      });
      const verdict = judge(vm, object, target, task);
      if (verdict === 'dead') unchecked++;
      else if (verdict === 'in-flight') findings.unlessInFlight('bad-reference', details);
      else findings.violation('bad-reference', details);
    }
  };
  const second = heap.walk({ label: 'Checking references' });
  for (batch of second) {
    checksCards = cards !== undefined && batch.space.generation === 'old';
    second.references(batch, visit);
  }
  if (unchecked > 0)
    findings.notChecked.push(
      `${unchecked} references that lead nowhere, from objects that are dead, or that only a word of a stack leads to`,
    );
  cards?.finish();
  return checked;
}
