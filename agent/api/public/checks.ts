// Checks the arguments of the library's functions, and gives them their internal types. A script has no type checker, and a
// wrong argument would otherwise end in a TypeError, or in an empty answer that looks whole.

import { badInput } from '../../base/errors.js';
import { Task } from '../../base/task.js';
import { JavaClass as InternalClass } from '../../java/classes.js';
import { Vm as InternalVm } from '../../typedb/vm.js';
import type { JavaClass, Vm } from './types.js';

export function internal(vm: Vm): InternalVm {
  if (vm instanceof InternalVm) return vm;
  throw badInput('give what openImage returns, or the `raw` of what open returns');
}

export function taskOf(task: Task): Task {
  if (task instanceof Task) return task;
  throw badInput('give a Task, which collects what cannot be read: new Task()');
}

export function classesOf(types: readonly JavaClass[]): readonly InternalClass[] {
  if (Array.isArray(types) && types.every((type) => type instanceof InternalClass)) return types;
  throw badInput(
    "give an array of classTable's classes; for a view of a class, that is classTable(…).at(view.address)",
  );
}
