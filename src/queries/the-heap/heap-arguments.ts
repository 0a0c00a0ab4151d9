import type { Task } from '../../../agent/base/task.js';
import { comparableName } from '../../../agent/formats/classfile/class-names.js';
import type { JavaClass } from '../../../agent/hotspot/classes/java-class.js';
import type { ObjectReader } from '../../../agent/hotspot/oops/object-reader.js';
import { missingRegisters } from '../../../agent/hotspot/oops/walk/trace-limits.js';
import type { Vm } from '../../../agent/typedb/vm.js';
import { matcher } from '../arguments.js';

export const CLASS = {
  type: 'string',
  describe: "a class, as in java.util.HashMap$Node or byte[], or its Klass's address",
} as const;

export const LIVE = { type: 'boolean', describe: 'take only the objects that a root keeps alive' } as const;

/** What an answer about liveness must admit. */
export function rootsNote(vm: Vm, task: Task): string | undefined {
  const lack = missingRegisters(vm, task);
  return lack && `${lack}; what only they hold counts as garbage`;
}

export const FOLD = {
  type: 'boolean',
  describe: "show a collection's insides as one step, as tables do unless --no-fold is given",
} as const;

/** The loaded classes that a pattern matches, by name. */
export function classesMatching({ classes }: ObjectReader, pattern: string | undefined): JavaClass[] {
  const matches = matcher(pattern);
  const exact = pattern === undefined ? undefined : comparableName(pattern);
  return classes.loaded
    .filter(({ name }) => matches(name) || name === exact)
    .sort((a, b) => (a.name < b.name ? -1 : 1));
}
