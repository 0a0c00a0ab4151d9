// Runs the checks of `verify`: symbols, regions, references, cards and remembered sets.

import { hex } from '../../../base/address.js';
import { badInput } from '../../../base/errors.js';
import type { Task } from '../../../base/task.js';
import { hasCardTable } from '../../../hotspot/gc/cards/layout.js';
import { heapOf } from '../../../hotspot/gc/heap.js';
import { activeMutators } from '../../../hotspot/heap/walk/allocation.js';
import { objectReader } from '../../../hotspot/oops/readers.js';
import { collectorOf } from '../../../hotspot/runtime/layout.js';
import { REGISTERS_MISSING, threadsWithoutRegisters } from '../../../hotspot/threads/missing-registers.js';
import { threadName } from '../../../java/thread-objects.js';
import { untestedNote } from '../../../typedb/layout.js';
import { partialResolver, type Vm } from '../../../typedb/vm.js';
import { CardCheck } from './cards.js';
import { Findings } from './findings.js';
import { describer, verifyHeap } from './heap.js';
import { verifyRegions } from './regions.js';
import { verifySymbols } from './symbols.js';

export interface Verification {
  readonly findings: Findings;
  readonly checked: { objects?: number; references?: number; symbols?: number };
  /** Absent where cards were not checked. */
  readonly cards?: Pick<CardCheck, 'counts' | 'markedCards' | 'tracked' | 'remsets'>;
}

const runningThreadNames = (vm: Vm, task: Task): string[] =>
  activeMutators(vm, task).map(
    (thread) =>
      task.attempt("a thread's name", () => thread.object && threadName(objectReader(vm, task), thread.object)) ||
      `thread at ${hex(thread.address)}`,
  );

function verifyImage(vm: Vm, task: Task, isPrecise: boolean): Verification {
  const heap = task.attempt('the heap', () => heapOf(vm));
  const { wasRunning } = vm.image;
  const running = wasRunning ? ['any thread'] : runningThreadNames(vm, task);
  const findings = new Findings([...running, ...(heap?.collecting ? ['the collector'] : [])], wasRunning);
  if (wasRunning) findings.notChecked.push('cards, and where references lead, because the JVM ran while it was copied');
  const symbols = verifySymbols(vm, findings, task);
  if (!heap) return { findings, checked: { symbols } };
  let cards: CardCheck | undefined;
  if (!hasCardTable(vm))
    findings.notChecked.push(`cards and covered regions, because ${heap.collector.name} has none here`);
  else {
    task.attempt('covered regions', () => verifyRegions(vm, findings));
    if (heap.collecting || heap.cardsAreInUse) {
      findings.notChecked.push('cards, because a collection was using them');
      task.report({ kind: 'in-collection', message: 'a collection was using the cards, so they were not checked' });
    } else if (!wasRunning)
      cards = task.attempt(
        'cards',
        () => new CardCheck(vm, findings, describer(objectReader(vm, task), task), task, isPrecise),
      );
  }
  if (heap.mustBeTraced && threadsWithoutRegisters(vm, task) > 0)
    findings.notChecked.push(
      "objects that only a register holds, because the image lacks a running thread's registers",
    );
  const ofHeap = task.attempt('the heap', () => verifyHeap(vm, findings, cards, task));
  const untested = findings.counts.violation > 0 && untestedNote(vm);
  if (untested)
    task.report({
      kind: 'unsupported',
      message: `these violations may be changes in the JVM, and no damage: ${untested}`,
    });
  return { findings, cards, checked: { ...ofHeap, symbols } };
}

export const verify = partialResolver((vm, task) =>
  task.disregarding(REGISTERS_MISSING, (own) => verifyImage(vm, own, false)),
);

/** With the stricter rule that holds straight after a scavenge of Parallel, before the application stores anything. */
export const verifyPrecisely = partialResolver((vm, task) => {
  const { name } = collectorOf(vm);
  if (name !== 'Parallel') throw badInput(`--precise is for Parallel, and this JVM ran ${name}; leave it out`);
  return task.disregarding(REGISTERS_MISSING, (own) => verifyImage(vm, own, true));
});
