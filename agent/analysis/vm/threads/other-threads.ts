// Lists and names the threads that run no Java code.

import type { Address } from '../../../base/address.js';
import { forHint } from '../../../base/errors.js';
import type { NativeThread } from '../../../formats/elf/core-notes.js';
import { javaThreads } from '../../../hotspot/threads/java-threads.js';
import type { ThreadInfo } from '../../../hotspot/threads/thread-info.js';
import { vmThreadName, vmThreadOf } from '../../../hotspot/threads/vm-threads.js';
import { partialResolver, type Vm } from '../../../typedb/vm.js';

export const otherThreadName = (vm: Vm, tid: number, thread: Address | undefined): string =>
  (thread === undefined ? undefined : vmThreadName(vm, thread)) ?? `native thread ${tid}`;

function otherThread(vm: Vm, native: NativeThread): ThreadInfo {
  let name: string | undefined;
  return {
    get name() {
      name ??= otherThreadName(
        vm,
        native.tid,
        forHint(() => vmThreadOf(vm, native)),
      );
      return name;
    },
    object: 0,
    isVirtual: false,
    nativeId: native.tid,
    stack: [],
  };
}

/** The threads that are no Java threads: the collector's, the VM's own, and those of native libraries. */
export const otherThreads = partialResolver((vm, task): ThreadInfo[] => {
  const javaIds = new Set(javaThreads(vm, task).map((thread) => task.attempt("a thread's id", () => thread.tid)));
  return vm.image.core.threads.filter(({ tid }) => !javaIds.has(tid)).map((native) => otherThread(vm, native));
});
