import { ImageError } from '../../../base/errors.js';
import type { VmField } from '../../../typedb/type-database.js';
import { unqualified } from '../../../typedb/type-database.js';
import type { Vm } from '../../../typedb/vm.js';

/** Whether a VM field holds an OopHandle, which points to a reference, or the reference itself, as many did at first. */
export function isHandle(vm: Vm, { owner, name, type }: VmField): boolean {
  if (unqualified(type ?? '') === 'OopHandle') return true;
  if (vm.types.declared(type)?.isOop) return false;
  throw new ImageError('unsupported', `${owner}::${name} is a ${type}; coldspot does not know this build`);
}
