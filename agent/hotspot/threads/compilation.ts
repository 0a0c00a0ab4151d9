// Finds the method that a JIT compiler thread was compiling. See HotSpot's compiler/compileTask.hpp.

import { sizeOf } from '../../base/address.js';
import { type JavaMethod, javaMethod } from '../classes/methods/java-method.js';
import type { OopReader } from '../oops/oop-reader.js';
import type { JavaThread } from './java-threads.js';
import { compileTaskOf } from './layout.js';

export interface Compilation {
  readonly method: JavaMethod;
  /** 1 to 3 are C1's, and 4 is C2's or Graal's. */
  readonly tier: number;
  /** Where a running loop will enter the code, for on-stack replacement. */
  readonly osrBci?: number;
}

const COMPILER_THREAD = /^(C1|C2|JVMCI\S*) CompilerThread\d+$/;
const HIGHEST_TIER = 4;

/** What a thread of this name is compiling. An application can give a thread such a name too, so all is checked. */
export function compilationOf(objects: OopReader, thread: JavaThread, name: string): Compilation | undefined {
  if (!COMPILER_THREAD.test(name) || thread.lastJavaSp !== 0) return undefined;
  const task = compileTaskOf(objects.vm, thread.address, thread.stack);
  if (!task) return undefined;
  const tier = task.number('_comp_level');
  const osrBci = task.number('_osr_bci');
  if (tier < 1 || tier > HIGHEST_TIER) return undefined;
  return { method: javaMethod(objects, task.pointer('_method')), tier, osrBci: osrBci < 0 ? undefined : osrBci };
}

export function describeCompilation({ method, tier, osrBci }: Compilation): string {
  const entry = osrBci === undefined ? '' : ` @ ${osrBci}`;
  return `${method.className}::${method.name}${entry} (${sizeOf(method.bytecodes)} bytes), at tier ${tier}`;
}
