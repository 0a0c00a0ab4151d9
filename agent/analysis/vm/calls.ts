// Which methods call which, by their bytecode. An image does not record where an object was made, and this is the nearest that it has.
// All of it is a hint, so code that cannot be read is passed over.

import type { Address } from '../../base/address.js';
import { forHint } from '../../base/errors.js';
import { Task } from '../../base/task.js';
import { withoutLambda } from '../../formats/classfile/class-names.js';
import { OriginalCode } from '../../hotspot/classes/class-files/original-code.js';
import { compilationState, type MethodCounts, methodCounts } from '../../hotspot/classes/methods/compilation-state.js';
import { declaredMethods, type JavaMethod } from '../../hotspot/classes/methods/java-method.js';
import { objectReader } from '../../hotspot/oops/readers.js';
import { isJdkName, type JavaClass } from '../../java/classes.js';
import { isApplicationName } from '../../java/libraries/packages.js';
import { resolver, type Vm } from '../../typedb/vm.js';

const known = resolver(() => ({
  pools: new Map<Address, OriginalCode>(),
  calls: new Map<Address, readonly string[]>(),
}));

/** The methods that a method calls, such as `java.util.Queue.poll`. */
export function callsOfMethod(vm: Vm, method: JavaMethod): readonly string[] {
  const { pools, calls } = known(vm);
  const read = (): string[] => {
    const pool = method.body.follow('_constants');
    const code = pools.get(pool.address) ?? new OriginalCode(vm, pool);
    pools.set(pool.address, code);
    return code.callsOf(method);
  };
  const found = calls.get(method.address) ?? forHint(read) ?? [];
  calls.set(method.address, found);
  return found;
}

const methodsIn = (vm: Vm, type: JavaClass): JavaMethod[] =>
  forHint(() => declaredMethods(objectReader(vm, Task.forHint()), type)) ?? [];

/** For the class of a lambda, the method that the lambda is written in, or that it refers to. */
export function sourceOfLambda(vm: Vm, type: JavaClass): string | undefined {
  const calls = methodsIn(vm, type).flatMap((method) =>
    method.name === 'get$Lambda' ? [] : callsOfMethod(vm, method),
  );
  const target = calls.find((call) => !isJdkName(call) && !call.includes('$$Lambda'));
  return target && withoutLambda(target);
}

/** The JVM stops counting once it has compiled a method fully, which it does only for a busy one. */
const countsOf = (vm: Vm, method: JavaMethod): MethodCounts =>
  forHint(() =>
    compilationState(vm, method).tier === 4
      ? { invocations: Number.MAX_SAFE_INTEGER, backedges: 0 }
      : methodCounts(vm, method),
  ) ?? { invocations: 0, backedges: 0 };

/**
 * The application's method that has such a call, and has run most often. Undefined unless it may have run about `times` times, and
 * clearly more often than any other.
 */
export function busiestCaller(vm: Vm, isCall: (method: string) => boolean, times: number): string | undefined {
  const { loaded } = objectReader(vm, Task.forHint()).classes;
  const namesOne = ({ address }: JavaClass): boolean | undefined =>
    forHint(() =>
      new OriginalCode(vm, vm.object('InstanceKlass', address).follow('_constants')).namedMethods.some(isCall),
    );
  const callers = loaded
    .filter((type) => !type.isArray && isApplicationName(type.name) && namesOne(type))
    .flatMap((type) => methodsIn(vm, type))
    .filter((method) => callsOfMethod(vm, method).some(isCall))
    .map((method) => ({ method, ...countsOf(vm, method) }));
  // Code of the first tier does not count either, and takes over after some 200 calls.
  const least = Math.min(times / 4, 100);
  // A method that was called only a few times may still have made the call in a loop.
  const count = callers.some(({ invocations }) => invocations >= least) ? 'invocations' : 'backedges';
  const [first, second] = callers.sort((a, b) => b[count] - a[count]);
  if (!first || first[count] < least || (second && 2 * second[count] >= first[count])) return undefined;
  return withoutLambda(`${first.method.className}.${first.method.name}`);
}
