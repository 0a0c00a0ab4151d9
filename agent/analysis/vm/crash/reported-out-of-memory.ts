// Finds the OutOfMemoryError for which the JVM is running its -XX:OnOutOfMemoryError command. The error is not yet thrown, or
// counted. The VM thread runs the command as the operation VM_ReportJavaOutOfMemory: see HotSpot's utilities/vmError.cpp.

import { type Address, byStart, rangeAt, WORD } from '../../../base/address.js';
import { probe } from '../../../base/errors.js';
import { readFlag } from '../../../hotspot/runtime/flags/flags.js';
import { vmOperation } from '../../../hotspot/runtime/safepoints/vm-operation.js';
import { javaThreads } from '../../../hotspot/threads/java-threads.js';
import { describeThread } from '../../../hotspot/threads/running-threads.js';
import type { ThreadInfo } from '../../../hotspot/threads/thread-info.js';
import { libjvmWords } from '../../../typedb/libjvm-data.js';
import { partialResolver, type Vm } from '../../../typedb/vm.js';

/** What the callers of report_java_out_of_memory pass. */
const MESSAGE =
  /^(Java heap space.*|GC overhead limit exceeded|Metaspace|Compressed class space|Requested array size exceeds VM limit|C heap space)$/;
/** The operation's first word is its vtable, and its second the thread that asked for it. Its message is in one of these. */
const MESSAGE_SLOTS = [2, 3, 4, 5, 6];

function messageOf({ memory }: Vm, operation: Address): string | undefined {
  const textAt = (slot: Address): string | undefined => probe(() => memory.cStringAt(slot) ?? undefined);
  // On 8 the operation points to a VMError, whose second word points to the message.
  const inError = (slot: Address): string | undefined => probe(() => textAt(memory.word(slot) + WORD));
  const slots = MESSAGE_SLOTS.map((index) => operation + WORD * index);
  return [...slots.map(textAt), ...slots.map(inError)].find((text) => text !== undefined && MESSAGE.test(text));
}

export const reportedOutOfMemory = partialResolver((vm, task): { thread: ThreadInfo; message: string } | undefined => {
  if (!readFlag(vm, 'OnOutOfMemoryError')?.value) return undefined;
  const name = vmOperation(vm);
  if (name !== undefined && name !== 'ReportJavaOutOfMemory') return undefined;
  // The operation is on its caller's stack, and a variable of libjvm points to it. That finds it without libjvm's symbols too.
  const stacks = javaThreads(vm, task)
    .map((platform) => ({ ...platform.stack, platform }))
    .sort(byStart);
  for (const { value: operation } of libjvmWords(vm)) {
    const platform = rangeAt(stacks, operation)?.platform;
    if (!platform || probe(() => vm.memory.word(operation + WORD)) !== platform.address) continue;
    const message = messageOf(vm, operation);
    if (!message) continue;
    const carrier = describeThread(vm, platform, task);
    return { thread: carrier.carries ?? carrier, message };
  }
  return undefined;
});
