// The names and types of a method's arguments and local variables. See HotSpot's oops/constMethod.hpp.

import { parameterSignatures, slotsOf } from '../../../formats/classfile/class-names.js';
import type { Vm } from '../../../typedb/vm.js';
import { constantPoolName } from '../layout.js';
import type { JavaMethod } from './java-method.js';
import { argumentKinds, frameKindsAt, kindOf, UNSET } from './local-kinds.js';
import { methodTable } from './method-tables.js';

/** An argument or a local variable. */
export interface Variable {
  readonly name: string;
  /** Where the class does not say, Object's for any reference, and int's for the smaller types. */
  readonly signature: string;
  readonly slot: number;
}

const OBJECT = 'Ljava/lang/Object;';

function declaredVariables(vm: Vm, method: JavaMethod, bci: number): Variable[] {
  const pool = method.body.pointer('_constants');
  return methodTable(vm, method, 'localvariable_table')
    .filter((entry) => bci >= entry.number('start_bci') && bci < entry.number('start_bci') + entry.number('length'))
    .map((entry) => ({
      name: constantPoolName(vm, pool, entry.number('name_cp_index')),
      signature: constantPoolName(vm, pool, entry.number('descriptor_cp_index')),
      slot: entry.number('slot'),
    }));
}

function argumentsOf(vm: Vm, method: JavaMethod): Variable[] {
  const pool = method.body.pointer('_constants');
  // A MethodParametersElement starts with the name's index.
  const names = methodTable(vm, method, 'method_parameters').map(({ address }) => vm.memory.u16(address));
  const variables = method.isStatic ? [] : [{ name: 'this', signature: `L${method.className};`, slot: 0 }];
  let slot = variables.length;
  for (const [index, signature] of parameterSignatures(method.signature).entries()) {
    variables.push({ name: names[index] ? constantPoolName(vm, pool, names[index]) : `arg${index}`, signature, slot });
    slot += slotsOf(signature);
  }
  return variables;
}

/**
 * The variables that have a value at an instruction, in the order of their slots. If the instruction is unknown, only the
 * arguments.
 */
export function variablesAt(vm: Vm, method: JavaMethod, bci: number | undefined): Variable[] {
  const kinds = bci === undefined ? undefined : frameKindsAt(vm, method, bci)?.locals;
  const initial = argumentKinds(method);
  // Other compilers than javac use a slot again for another type, and can leave a variable unset within its scope.
  const fits = ({ slot, signature }: Variable): boolean => !kinds || kinds[slot] === kindOf(signature);
  const declared = declaredVariables(vm, method, bci ?? 0);
  const others = [...(declared.length > 0 ? '' : (kinds ?? ''))].flatMap((kind, slot) =>
    kind === UNSET || kind === initial[slot]
      ? []
      : { name: `local${slot}`, signature: kind === 'L' ? OBJECT : kind, slot },
  );
  const bySlot = new Map(
    [...argumentsOf(vm, method), ...others, ...declared].filter(fits).map((variable) => [variable.slot, variable]),
  );
  return [...bySlot.values()].sort((a, b) => a.slot - b.slot);
}
