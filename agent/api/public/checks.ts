// Checks the arguments of the library's functions, and gives them their internal types. A script has no type checker, and a
// wrong argument would otherwise end in a TypeError, or in an empty answer that looks whole.

import { isDump, type JavaImage, vmOf } from '../../analysis/image.js';
import { badInput } from '../../base/errors.js';
import { Task } from '../../base/task.js';
import type { Dump } from '../../hprof/dump.js';
import { NeedsVm } from '../../hprof/dump-files.js';
import { JavaClass as InternalClass } from '../../java/classes.js';
import { Vm as InternalVm } from '../../typedb/vm.js';
import type { JavaClass, Vm } from './types.js';

/** What a program gets for a heap dump in place of a Vm. The functions about the heap take it, and the others refuse it. */
class DumpAsVm implements Vm {
  constructor(readonly dump: Dump) {}

  get memory(): never {
    throw new NeedsVm();
  }

  get types(): never {
    throw new NeedsVm();
  }

  object(): never {
    throw new NeedsVm();
  }

  statics(): never {
    throw new NeedsVm();
  }

  close(): void {
    this.dump.close();
  }
}

export const publicImage = (image: JavaImage): Vm => (isDump(image) ? new DumpAsVm(image) : image);

export function imageIn(vm: Vm): JavaImage {
  if (vm instanceof InternalVm) return vm;
  if (vm instanceof DumpAsVm) return vm.dump;
  throw badInput('give what openImage returns, or the `raw` of what open returns');
}

export const internal = (vm: Vm): InternalVm => vmOf(imageIn(vm));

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
