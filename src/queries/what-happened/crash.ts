import { crashOf } from '../../../agent/analysis/vm/crash.js';
import { hex } from '../../../agent/base/address.js';
import { heapOf } from '../../../agent/hotspot/gc/heap.js';
import { hasHeap } from '../../../agent/hotspot/gc/layout.js';
import { objectReader } from '../../../agent/hotspot/oops/object-reader.js';
import { safepointState } from '../../../agent/hotspot/runtime/errors/layout.js';
import { defineQuery } from '../query.js';
import { summaryLines } from '../text.js';
import { type FrameRow, stackLines, threadRow } from './thread-rows.js';

export const crash = defineQuery({
  name: 'crash',
  describe: 'say why the JVM died: the signal or error, the code at fault, and the thread with its Java stack',
  example: 'core',
  parameters: {},
  kinds: { class: 'class', method: 'text', file: 'text', kind: 'text', gap: 'text', line: 'count' },
  restsOn: 'stacks',
  run({ vm, task }) {
    const { description, reason, signal, pc, thread, message, outOfMemoryErrors, function: where } = crashOf(vm, task);
    const summary = {
      description,
      reason,
      signal: signal?.name ?? null,
      signalCode: signal?.code,
      faultAddress: signal?.address === undefined ? null : hex(signal.address),
      sender: signal?.sender,
      pc: pc === undefined ? null : hex(pc),
      function: where ?? null,
      message,
      thread: thread?.name ?? null,
      nativeId: thread?.tid,
      safepoint: task.attempt('the safepoint', () => safepointState(vm)) ?? 'unknown',
      collection: task.attempt('the heap', () => (hasHeap(vm) && heapOf(vm).collecting) || 'none') ?? 'unknown',
      outOfMemoryErrors: outOfMemoryErrors ?? 'unknown',
    };
    const frames = thread?.java ? threadRow(objectReader(vm, task), thread.java, task).frames : [];
    return {
      summary,
      columns: ['class', 'method', 'file', 'line', 'kind', 'gap'],
      rows: frames,
      text: (rows) => [
        ...summaryLines(summary),
        ...(frames.length > 0 ? ['', `"${thread?.name}"`] : []),
        ...stackLines([...rows] as FrameRow[]),
      ],
    };
  },
});
