import { probe } from '../../formats/errors.js';
import { Task } from '../../formats/task.js';
import { hasCardTable } from '../../layout/card-table.js';
import { type Address, hex, rangeAt, sizeOf } from '../../memory/address.js';
import { partialResolver, type Vm } from '../../typedb/vm.js';
import { heapOf } from '../../vm/gc/heap.js';
import { AddressSet } from '../../vm/oops/address-set.js';
import { heapChangers, mayHoldUnfinishedObject } from '../../vm/oops/allocation.js';
import type { Batch } from '../../vm/oops/batch.js';
import { type ObjectReader, objectReader } from '../../vm/oops/object-reader.js';
import { ReferenceScanner } from '../../vm/oops/reference-scanner.js';
import { HeapScanner } from '../../vm/oops/scanner.js';

import { tracedObjects } from '../../vm/oops/trace.js';
import { threadName } from '../../vm/threads/thread-objects.js';
import { youngTest } from '../cards/young.js';
import { CardCheck, type ReferenceDescriber } from './cards.js';
import { type Finding, Findings } from './findings.js';
import { verifyRegions } from './regions.js';
import { verifySymbols } from './symbols.js';

export interface Verification {
  readonly findings: Findings;
  readonly checked: { objects?: number; references?: number; symbols?: number };
  /** Absent where cards were not checked. */
  readonly cards?: Pick<CardCheck, 'counts' | 'markedCards'>;
}

function describer(objects: ObjectReader): ReferenceDescriber {
  return (object, slot, target) => ({
    object,
    slot,
    target,
    class: objects.classOf(object).name,
    field: probe(() => objects.slotName(object, slot)),
  });
}

/** Walks the heap twice: to learn where objects start, and then to follow each reference. */
function verifyHeap(vm: Vm, findings: Findings, cards: CardCheck | undefined, task: Task): Verification['checked'] {
  const first = new HeapScanner(vm, task, 'Checking headers');
  const { objects, gaps } = first;
  const starts = new AddressSet(heapOf(vm).spaces);
  const checked = { objects: 0, references: 0 };
  for (const batch of first.batches()) {
    starts.addAll(batch.base, batch.offsets, batch.count);
    checked.objects += batch.count;
    const last = batch.count - 1;
    const start = batch.base + batch.offsets[last];
    cards?.noteLastObject(
      batch.space,
      { start, end: start + batch.sizes[last] },
      objects.classes.byId[batch.classIds[last]],
    );
  }
  for (const gap of gaps.filter(({ isDamage }) => isDamage)) {
    findings.unlessInFlight('bad-header', () => ({
      object: gap.start,
      message: `the header names no class or an impossible size; ${sizeOf(gap)} bytes were skipped`,
    }));
  }

  if (first.unfinishedBytes > 0)
    findings.notChecked.push(`${first.unfinishedBytes} bytes without a header, where a thread seems to be allocating`);

  const guessed = heapOf(vm).mustBeTraced ? tracedObjects(vm, task).guessed : undefined;
  let unchecked = 0;
  // Memory that was just handed out still holds old objects. A walk from end to end meets them, and they can hide new ones.
  const mayBeMisread = (address: Address): boolean => {
    const space = rangeAt(heapOf(vm).spaces, address);
    return space !== undefined && address < space.top && mayHoldUnfinishedObject(vm, space, task);
  };
  const isYoung = youngTest(vm);
  const describe = describer(objects);
  const references = new ReferenceScanner(objects, task);
  let batch: Batch;
  let checksCards = false;
  const visit = (index: number, offset: number, target: Address): void => {
    checked.references++;
    const isStart = starts.has(target);
    if (isStart && !(checksCards && isYoung(target))) return;
    const object = batch.base + batch.offsets[index];
    if (isStart)
      cards?.oldToYoung(object, object + offset, target, objects.classes.byId[batch.classIds[index]].isArray);
    else if (!first.mayHaveLeftOut(target)) {
      const details = (): Omit<Finding, 'kind' | 'severity'> => ({
        ...describe(object, object + offset, target),
        message: 'the reference does not lead to the start of an object',
      });
      if (guessed?.has(object)) unchecked++;
      else if (!guessed && (mayBeMisread(object) || mayBeMisread(target)))
        findings.unlessInFlight('bad-reference', details);
      else findings.violation('bad-reference', details);
    }
  };
  // The second walk meets the same problems again.
  for (batch of new HeapScanner(vm, new Task(task.progress), 'Checking references').batches()) {
    checksCards = cards !== undefined && batch.space.generation === 'old';
    references.scan(batch, visit);
  }
  if (unchecked > 0)
    findings.notChecked.push(
      `${unchecked} references that lead nowhere, from objects that only a word of a stack leads to and that may be dead`,
    );
  cards?.finish(task);
  return checked;
}

const runningThreadNames = (vm: Vm, task: Task): string[] =>
  heapChangers(vm, task).map(
    (thread) => probe(() => threadName(objectReader(vm, task), thread.object)) || `thread at ${hex(thread.address)}`,
  );

export const verify = partialResolver((vm, task): Verification => {
  const findings = new Findings(runningThreadNames(vm, task));
  const heap = task.attempt('the heap', () => heapOf(vm));
  if (heap?.collecting) {
    const message = `the image was taken during a collection (${heap.collecting}), when none of the rules hold; take another`;
    task.report({ kind: 'in-collection', message });
    findings.notChecked.push('everything, because a collection was under way');
    return { findings, checked: {} };
  }
  const symbols = verifySymbols(vm, findings, task);
  if (!heap) return { findings, checked: { symbols } };
  let cards: CardCheck | undefined;
  if (!hasCardTable(vm))
    findings.notChecked.push(`cards and covered regions, because ${heap.collector.name} has none here`);
  else if (heap.cardsAreInUse)
    task.report({
      kind: 'in-collection',
      message: 'a concurrent collection was using the cards, so they were not checked',
    });
  else {
    task.attempt('covered regions', () => verifyRegions(vm, findings));
    cards = task.attempt('cards', () => new CardCheck(vm, findings, describer(objectReader(vm, task))));
  }
  return {
    findings,
    cards,
    checked: { ...task.attempt('the heap', () => verifyHeap(vm, findings, cards, task)), symbols },
  };
});
