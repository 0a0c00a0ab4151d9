// The list of Methods that an InstanceKlass has.

import type { Address } from '../../../base/address.js';
import type { Vm } from '../../../typedb/vm.js';
import type { VMObject } from '../../../typedb/vm-object.js';
import { constantPoolName } from '../layout.js';
import { pointersOf } from '../metadata-arrays.js';

/** The addresses of the Methods that a class declares. */
export function methodsOf(vm: Vm, klass: Address): Address[] {
  return pointersOf(vm, vm.object('InstanceKlass', klass).pointer('_methods'));
}

const bodyOf = (vm: Vm, method: Address): VMObject => vm.object('Method', method).follow('_constMethod');

export const methodNamesOf = (vm: Vm, klass: Address): string[] =>
  methodsOf(vm, klass)
    .map((method) => bodyOf(vm, method))
    .map((body) => constantPoolName(vm, body.pointer('_constants'), body.number('_name_index')));

/** The Method with this id. The id is usually its index in the list, but not if the class was redefined or archived. */
export function findMethod(vm: Vm, klass: Address, id: number): Address | undefined {
  const methods = methodsOf(vm, klass);
  return [...methods.slice(id, id + 1), ...methods].find((method) => bodyOf(vm, method).number('_method_idnum') === id);
}
