// Finds out how far a collection had come, if the image was taken during its pause.

import type { Address } from '../../../base/address.js';
import { probe } from '../../../base/errors.js';
import { Task } from '../../../base/task.js';
import { RegisterState } from '../../../process/registers.js';
import type { Vm } from '../../../typedb/vm.js';
import { nativeIdOf, threadAddresses } from '../../runtime/thread-list/thread-list.js';
import { type GcPhase, runningPauses } from './layout.js';

/**
 * How far a pause has come. A young collection is `copying` throughout. A full one is `marking` until it has given each
 * live object a new address, `adjusting` while it rewrites references, `moving` while it slides objects, and then `settling`.
 */
export type Stage = 'copying' | 'marking' | 'adjusting' | 'moving' | 'settling' | 'unknown';

export interface Pause {
  readonly stage: Stage;
  /** Of a full collection, in the collector's own words. */
  readonly phase?: string;
  /** Where the collector notes which objects are live, and where each will go. */
  readonly records?: 'mark words' | 'bitmap and mark words' | 'bitmap and summary';
}

/** The phases of every collector's full collection, with the stage during each and the one after it. */
const FULL_PHASES: readonly [RegExp, Stage, Stage][] = [
  [/^(phase [12]\b|pre compact|marking phase|summary phase|forward$)/i, 'marking', 'marking'],
  [/^(phase 3\b|adjust pointers)/i, 'adjusting', 'moving'],
  [/^adjust roots/i, 'adjusting', 'adjusting'],
  [/^(phase 4\b|compaction phase)/i, 'moving', 'settling'],
  [/^(phase 5\b|post compact)/i, 'settling', 'settling'],
];

function recordsOf(phases: readonly GcPhase[], hasBitmap: boolean): Pause['records'] {
  const has = (pattern: RegExp): boolean => phases.some(({ name }) => pattern.test(name));
  if (has(/^adjust roots/i)) return 'bitmap and summary';
  return hasBitmap || has(/^marking phase/i) ? 'bitmap and mark words' : 'mark words';
}

/** `owners` are the collector's own objects. `hasBitmap` says whether its numbered phases mark in a bitmap. */
export function pauseOf(vm: Vm, owners: readonly Address[], hasBitmap: boolean): Pause {
  const { threads, cpu } = vm.image.core;
  // The timer is on the stack of one of the VM's own threads. Searching a Java thread's by mistake only takes longer.
  const javaIds = new Set(threadAddresses(vm, Task.forGuess()).map((thread) => probe(() => nativeIdOf(vm, thread))));
  const stackPointers = threads
    .filter(({ tid }) => !javaIds.has(tid))
    .map(({ registers }) => new RegisterState(cpu, registers).sp);
  const pauses = runningPauses(vm, owners, stackPointers);
  for (const phases of pauses) {
    for (const { name, hasEnded } of phases.filter(({ level }) => level === 1).reverse()) {
      const [, during, after] = FULL_PHASES.find(([pattern]) => pattern.test(name)) ?? [];
      if (during && after)
        return { stage: hasEnded ? after : during, phase: name, records: recordsOf(phases, hasBitmap) };
    }
  }
  return { stage: pauses.length > 0 ? 'copying' : 'unknown' };
}

/**
 * Whether references cannot be taken at face value: one may have its object's old or new address, or a new address that the
 * object has not yet reached.
 */
export const isUnsettled = (pause: Pause | undefined): boolean =>
  pause?.stage === 'adjusting' || pause?.stage === 'moving' || pause?.stage === 'unknown';
