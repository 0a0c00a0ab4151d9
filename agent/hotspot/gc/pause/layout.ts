// A collector times its phases in a GCTimer, which is the only record of how far it has come. None of it is exported.
// See HotSpot's gc/shared/gcTimer.hpp.

import { type Address, alignDown, rangeAt, WORD } from '../../../base/address.js';
import { probe } from '../../../base/errors.js';
import { libjvmWords } from '../../../typedb/libjvm-data.js';
import type { Vm } from '../../../typedb/vm.js';
import { growableArray } from '../../runtime/layout.js';

export interface GcPhase {
  /** As the collector's log has it. */
  readonly name: string;
  /** 0 for the pause itself. */
  readonly level: number;
  readonly hasEnded: boolean;
}

/** A GCPhase has a name, a level, a start and an end. Early ones have a vtable, late ones a type, and JFR doubles a time. */
const SHAPES = [WORD, 2 * WORD].flatMap((time) => [
  { name: 0, end: 2 * WORD + time, size: 3 * WORD + 2 * time },
  { name: 0, end: 2 * WORD + time, size: 2 * WORD + 2 * time },
  { name: WORD, end: 3 * WORD + time, size: 3 * WORD + 2 * time },
]);
const MOST_PHASES = 500;
const DEEPEST_LEVEL = 6;
/** Where a GCTimer has its list, after a vtable and two times. */
const LIST_IN_TIMER = [3 * WORD, 5 * WORD];
const SEARCHED_STACK = 1 << 17;
const SEARCHED_OBJECT = 1 << 12;

function phasesIn(vm: Vm, list: Address): GcPhase[] | undefined {
  const { memory, image } = vm;
  const { length, data } = growableArray(vm, list);
  if (length < 1 || length > MOST_PHASES || !image.isMapped(data)) return undefined;
  for (const shape of SHAPES) {
    const phases: GcPhase[] = [];
    for (let entry = data; phases.length < length; entry += shape.size) {
      const name = memory.word(entry + shape.name);
      const level = memory.u32(entry + shape.name + WORD);
      if (level > DEEPEST_LEVEL || rangeAt(image.layout.mappings, name)?.path !== vm.libjvm.path) break;
      phases.push({ name: memory.cString(name), level, hasEnded: memory.word(entry + shape.end) !== 0 });
    }
    const start = phases.findLastIndex(({ level }) => level === 0);
    if (phases.length === length && phases[start]?.name.includes('Pause') && !phases[start].hasEnded)
      return phases.slice(start);
  }
  return undefined;
}

function* wordsFrom({ memory }: Vm, start: Address, bytes: number): Generator<number> {
  for (let at = start; at < start + bytes; at += WORD) {
    const word = probe(() => memory.word(at));
    if (word === undefined) return;
    yield word;
  }
}

/**
 * The phases so far of each pause that is under way. A timer is a static, or belongs to one of the `owners`, or lies on
 * the stack of one of the VM's own threads.
 */
export function runningPauses(vm: Vm, owners: readonly Address[], stackPointers: readonly Address[]): GcPhase[][] {
  const words = new Set([
    ...libjvmWords(vm).map(({ value }) => value),
    ...owners.flatMap((owner) => [...wordsFrom(vm, owner, SEARCHED_OBJECT)]),
    ...stackPointers.flatMap((sp) => [...wordsFrom(vm, alignDown(sp, WORD), SEARCHED_STACK)]),
  ]);
  const isMalloced = (value: number): boolean => vm.image.mayBeMalloced(value);
  const pointers = [...words].filter(isMalloced);
  const inTimers = pointers.flatMap((timer) =>
    LIST_IN_TIMER.map((offset) => probe(() => vm.memory.word(timer + offset)) ?? 0),
  );
  return [...new Set([...pointers, ...inTimers.filter(isMalloced)])]
    .map((list) => probe(() => phasesIn(vm, list)))
    .filter((phases) => phases !== undefined);
}
