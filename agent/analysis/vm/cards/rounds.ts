// Models the passes that a collector makes over the old generation's cards.

import type { Task } from '../../../base/task.js';
import { CardTable, cardTableOf } from '../../../hotspot/gc/cards/card-table.js';
import { shenandoahReadTable } from '../../../hotspot/gc/cards/layout.js';
import { collectorOf } from '../../../hotspot/runtime/layout.js';
import type { Vm } from '../../../typedb/vm.js';
import { forEachMarkedObject, oldCardSpans } from './marked-objects.js';
import type { WorkerDistributions } from './statistics.js';
import { CardStatistics } from './statistics.js';

/** One pass of a collector over the old generation's cards. */
export interface Round {
  readonly name: 'young collection' | 'update of references' | 'remembered-set scan';
  readonly table: CardTable;
}

/** The passes of this collector. The first is over the table that the application's stores mark. */
export function roundsOf(vm: Vm, task: Task): Round[] {
  const table = cardTableOf(vm);
  if (collectorOf(vm).name !== 'Shenandoah') return [{ name: 'young collection', table }];
  const byteMap = task.attempt("Shenandoah's read table", () => shenandoahReadTable(vm));
  const update: Round = { name: 'update of references', table };
  if (byteMap === undefined) return [update];
  return [update, { name: 'remembered-set scan', table: new CardTable(vm.memory, { ...table.layout, byteMap }) }];
}

export function measureRound(
  vm: Vm,
  { table }: Round,
  chunkCards: number,
  into: WorkerDistributions,
  task: Task,
): void {
  const spans = oldCardSpans(vm, table);
  const statistics = new CardStatistics(spans, table.cardSize, chunkCards);
  forEachMarkedObject(vm, spans, task, (_address, _size, firstMarked) => statistics.addObject(firstMarked));
  statistics.addTo(into);
}
