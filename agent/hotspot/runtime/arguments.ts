// The command line that the JVM was started with. See HotSpot's runtime/arguments.hpp.

import { WORD } from '../../base/address.js';
import { bounded } from '../../base/errors.js';
import type { Vm } from '../../typedb/vm.js';

function stringsOf(vm: Vm, array: string, count: string): string[] {
  const statics = vm.statics('Arguments');
  const first = statics.pointer(array);
  return Array.from(
    { length: bounded(statics.number(count), 'type database entries') },
    (_, index) => vm.memory.contentStringAt(first + WORD * index) ?? '',
  );
}

/** Under the names that jcmd's VM.command_line gives them. */
export const vmArguments = (vm: Vm): [string, string][] => [
  ...stringsOf(vm, '_jvm_flags_array', '_num_jvm_flags').map((flag): [string, string] => ['jvm_flags', flag]),
  ...stringsOf(vm, '_jvm_args_array', '_num_jvm_args').map((argument): [string, string] => ['jvm_args', argument]),
  ['java_command', vm.memory.contentStringAt(vm.statics('Arguments').addressOf('_java_command')) ?? ''],
];
