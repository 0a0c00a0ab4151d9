// What a trace of the heap may have missed.
import type { Task } from '../../../base/task.js';
import type { Vm } from '../../../typedb/vm.js';
import { heapOf } from '../../gc/heap.js';
import { relocationOf } from '../../oops/readers.js';
import { reportMissingRegisters } from '../../threads/missing-registers.js';

const BEING_COPIED = 'an object that a worker was copying may be missed, with what only it refers to';

interface Trace {
  readonly count: number;
  readonly unresolved: number;
}

function doubtsOf(vm: Vm, { count, unresolved }: Trace, task: Task): string[] {
  const { pause, collecting, concurrentPhase } = heapOf(vm);
  if (collecting === concurrentPhase) return [BEING_COPIED];
  if (!pause || pause.stage === 'unknown') return ['objects may be missed or counted twice'];
  const { markedCount = 0, doubtful = 0 } = relocationOf(vm, task);
  const isOnItsWay = pause.stage === 'copying' || pause.stage === 'moving';
  return [
    'garbage is not counted',
    isOnItsWay && BEING_COPIED,
    markedCount > count && `${markedCount - count} of the ${markedCount} objects that it had marked were not found`,
    doubtful > 0 &&
      `${doubtful} references may hold either an old address or a new one, so paths through them may be wrong`,
    unresolved > 0 && `${unresolved} references lead to no object`,
  ].filter((doubt) => doubt !== false);
}

export function reportTraceLimits(vm: Vm, trace: Trace, task: Task): void {
  const { collecting } = heapOf(vm);
  if (collecting) {
    const message = `the image was taken during a collection (${collecting}): ${doubtsOf(vm, trace, task).join('; ')}`;
    task.report({ kind: 'in-collection', message });
  }
  reportMissingRegisters(vm, task);
}
