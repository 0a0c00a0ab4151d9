// Says what each register of a crashed thread points at.

import { posix } from 'node:path';
import { type Address, hex, rangeAt } from '../../../base/address.js';
import { forHint } from '../../../base/errors.js';
import type { Task } from '../../../base/task.js';
import { heapOf } from '../../../hotspot/gc/heap.js';
import { candidatesIn } from '../../../hotspot/oops/candidates.js';
import { objectReader } from '../../../hotspot/oops/readers.js';
import type { RegisterState } from '../../../process/registers.js';
import type { Vm } from '../../../typedb/vm.js';
import { whatIsQuickly } from '../whatis/whatis.js';

export interface RegisterValue {
  readonly name: string;
  readonly value: bigint;
  /** What it points at. */
  readonly target?: string;
}

function objectAt(vm: Vm, address: Address, task: Task): string | undefined {
  const objects = objectReader(vm, task);
  const object = candidatesIn(vm, address % 2 ** 32, Math.floor(address / 2 ** 32)).find((each) =>
    objects.plausibleClass(each),
  );
  if (object === undefined) return undefined;
  const label = `${objects.classOf(object).name}@${hex(object)}`;
  return object === address ? label : `${label}, if it is a compressed or coloured reference`;
}

/** It never walks the heap, so that a crash is explained at once whatever the heap's size. */
function targetOf(vm: Vm, address: Address, task: Task): string | undefined {
  const object = forHint(() => objectAt(vm, address, task));
  if (object || !vm.image.isMapped(address)) return object;
  const space = forHint(() => rangeAt(heapOf(vm).spaces, address));
  if (space) return `the heap, in ${space.name}`;
  const { kind, name, start = address } = whatIsQuickly(vm, address, task);
  const text = kind === 'mapping' ? posix.basename(name) : name;
  if (kind === 'stack') return `the stack of ${text}`;
  return `${kind === 'klass' ? 'Klass ' : ''}${text}${address > start ? `+${hex(address - start)}` : ''}`;
}

export function describeRegister(vm: Vm, name: string, value: bigint, task: Task): RegisterValue {
  return { name, value, target: value <= Number.MAX_SAFE_INTEGER ? targetOf(vm, Number(value), task) : undefined };
}

export function describeRegisters(vm: Vm, { arch, values }: RegisterState, task: Task): RegisterValue[] {
  return [...new Set([...arch.dwarfNames, arch.registerNames[arch.pc]])].map((name) =>
    describeRegister(vm, name, values[arch.registerNames.indexOf(name)] ?? 0n, task),
  );
}
