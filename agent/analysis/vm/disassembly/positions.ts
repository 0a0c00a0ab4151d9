// Says where in the source each instruction comes from: by the JIT's records for Java, and by DWARF for a library.

import { posix } from 'node:path';
import type { Address } from '../../../base/address.js';
import type { Task } from '../../../base/task.js';
import { demangle } from '../../../formats/elf/demangle.js';
import { javaMethod } from '../../../hotspot/classes/methods/java-method.js';
import type { CodeBlob } from '../../../hotspot/code/code-cache.js';
import { compiledMethod } from '../../../hotspot/code/compiled-method.js';
import { oopMapAt } from '../../../hotspot/code/oop-map.js';
import { objectReader } from '../../../hotspot/oops/readers.js';
import type { Instruction } from '../../../process/arch/arch.js';
import type { Vm } from '../../../typedb/vm.js';
import { sourceFramesAt } from '../source-frames.js';

/** The place that a Java method or a C function has come to. An instruction has one for each that was inlined, innermost first. */
export interface Position {
  /** With its class. */
  readonly function?: string;
  readonly file?: string;
  readonly line?: number;
}

/**
 * The JIT records a call at its return address, and any other safepoint at its own start. With -XX:+DebugNonSafepoints it also records
 * other instructions, at their end and without an oop map.
 */
function recordedAt(vm: Vm, blob: CodeBlob, instruction: Instruction, previous?: Instruction): Address | undefined {
  const { isCall } = vm.image.core.cpu.syntax;
  const { address, bytes } = instruction;
  const end = address + bytes.length;
  if (isCall(instruction)) return end;
  if (!(previous && isCall(previous)) && oopMapAt(vm, blob, address)) return address;
  return oopMapAt(vm, blob, end) ? undefined : end;
}

export function javaPositions(vm: Vm, blob: CodeBlob, instructions: readonly Instruction[], task: Task): Position[][] {
  if (blob.isNativeWrapper) return [];
  return instructions.map((instruction, index) => {
    const pc = recordedAt(vm, blob, instruction, instructions[index - 1]);
    return ((pc && compiledMethod(vm, blob).scopesAt(pc)) || []).map(({ method: address, bci }) => {
      const method = javaMethod(objectReader(vm, task), address);
      return { function: `${method.className}.${method.name}`, file: method.sourceFile, line: method.lineAt(bci) };
    });
  });
}

export function nativePositions(vm: Vm, instructions: readonly Instruction[], task: Task): Position[][] {
  const addresses = instructions.map(({ address }) => address);
  const sources = sourceFramesAt(vm, addresses, task);
  return addresses.map((address) => {
    const symbol = vm.image.libraryAt(address)?.symbolAt(address);
    // The padding between two functions has the line of the first.
    const frames = symbol || !vm.image.libraryAt(address)?.fullSymbols ? sources.get(address) : undefined;
    return (frames ?? []).map(({ function: name, place }, index, all) => ({
      function: index < all.length - 1 ? name : symbol && demangle(symbol.name),
      file: place && posix.basename(place.path),
      line: place?.line,
    }));
  });
}
