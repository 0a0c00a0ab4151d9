// Verifies that every reference in the heap leads to an object.

import { type Address, rangeAt, sizeOf } from '../../../base/address.js';
import type { Task } from '../../../base/task.js';
import { heapOf } from '../../../hotspot/gc/heap.js';
import { isUnsettled } from '../../../hotspot/gc/pause/pause.js';
import { heapSourceOf } from '../../../hotspot/heap/heap-source.js';
import { objectStarts } from '../../../hotspot/heap/parts/object-starts.js';
import { walkInParts } from '../../../hotspot/heap/parts/walk-in-parts.js';
import { mayHoldUnfinishedObject } from '../../../hotspot/heap/walk/allocation.js';
import { tracedObjects } from '../../../hotspot/heap/walk/trace.js';
import type { OopReader } from '../../../hotspot/oops/oop-reader.js';
import { objectReader, relocationOf } from '../../../hotspot/oops/readers.js';
import type { Vm } from '../../../typedb/vm.js';
import { objectGraph } from '../../heap/graph/build-graph.js';
import type { CardCheck, ReferenceDescriber } from './cards.js';
import { CHECK_REFERENCES, REFERENCE } from './check-references.js';
import type { Finding, Findings } from './findings.js';

export function describer(objects: OopReader, task: Task): ReferenceDescriber {
  return (object, slot, target) => ({
    object,
    slot,
    target,
    class: objects.classOf(object).name,
    field: task.attempt("a field's name", () => objects.nameAtOffset(object, slot - object)),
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
  const isDead =
    leavesDangling && !task.disregarding('bad-reference', (own) => objectGraph(heapSourceOf(vm), own)).isLive(holder);
  return isDead ? 'dead' : 'violation';
}

/** Walks the heap twice: to learn where objects start, and then to follow each reference. */
export function verifyHeap(
  vm: Vm,
  findings: Findings,
  cards: CardCheck | undefined,
  task: Task,
): { objects: number; references: number } {
  const objects = objectReader(vm, task);
  const first = objectStarts(vm, task);
  const checked = { objects: first.count, references: 0 };
  for (const array of first.lastArrays) cards?.noteLastArray(array);
  for (const gap of first.gaps.filter(({ isDamage }) => isDamage)) {
    findings.unlessInFlight('bad-header', () => ({
      object: gap.start,
      message: `the header names no class or an impossible size; ${sizeOf(gap)} bytes were skipped`,
    }));
  }

  if (first.unfinishedBytes > 0)
    findings.notChecked.push(`${first.unfinishedBytes} bytes without a header, where a thread seems to be allocating`);

  const input = { starts: first.starts.data, gaps: first.gaps, checksCards: cards !== undefined };
  const badLots: Float64Array[] = [];
  for (const { result } of walkInParts(vm, CHECK_REFERENCES, input, task, first.parts)) {
    checked.references += result.count;
    badLots.push(result.bad);
    const { tracked } = result;
    for (let at = 0; at < tracked.length; at += REFERENCE.numbers) {
      const { isArray } = objects.classes.byId[tracked[at + REFERENCE.classId]];
      cards?.check(
        tracked[at + REFERENCE.object],
        tracked[at + REFERENCE.slot],
        tracked[at + REFERENCE.target],
        isArray,
      );
    }
  }

  // Judging comes after the walk, since it can need the object graph, whose building uses the same worker threads.
  let unchecked = 0;
  const describe = describer(objects, task);
  for (const bad of badLots) {
    for (let at = 0; at < bad.length; at += REFERENCE.numbers) {
      const [object, slot, target] = bad.subarray(at, at + REFERENCE.numbers);
      const details = (): Omit<Finding, 'kind' | 'severity'> => ({
        ...describe(object, slot, target),
        message: 'the reference does not lead to the start of an object',
      });
      const verdict = judge(vm, object, target, task);
      if (verdict === 'dead') unchecked++;
      else if (verdict === 'in-flight') findings.unlessInFlight('bad-reference', details);
      else findings.violation('bad-reference', details);
    }
  }
  if (unchecked > 0)
    findings.notChecked.push(
      `${unchecked} references that lead nowhere, from objects that are dead, or that only a word of a stack leads to`,
    );
  cards?.finish();
  return checked;
}
