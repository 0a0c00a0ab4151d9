// The `crash` command: why the JVM died.

import { crashOf, crashStack } from '../../../agent/analysis/vm/crash/crash.js';
import { codeOfCrash } from '../../../agent/analysis/vm/crash/instruction.js';
import { describeRegisters } from '../../../agent/analysis/vm/crash/registers.js';
import { withSources } from '../../../agent/analysis/vm/source-frames.js';
import { REDACTED } from '../../../agent/base/redaction.js';
import { Task } from '../../../agent/base/task.js';
import { heapOf } from '../../../agent/hotspot/gc/heap.js';
import { hasHeap } from '../../../agent/hotspot/gc/layout.js';
import { safepointState } from '../../../agent/hotspot/runtime/safepoints/layout.js';
import { vmOperation } from '../../../agent/hotspot/runtime/safepoints/vm-operation.js';
import { describeCompilation } from '../../../agent/hotspot/threads/compilation.js';
import { instructionLines, instructionRow } from '../classes-and-code/disassemble.js';
import { defineQuery } from '../query.js';
import { summaryLines } from '../text.js';
import { accessText, withoutInstructions } from './crash-code.js';
import { folded } from './folding.js';
import { FRAME_PARAMETERS, type FrameRow, frameRows, type LackingLines, noteLackingLines } from './frame-rows.js';
import { paddedAddress } from './jstack-headers.js';
import { lackingLinesText, stackLines } from './stack-lines.js';

export type RegisterRow = { name: string; value: string; target?: string };

export const registerLine = ({ name, value, target = '' }: RegisterRow): string =>
  `  ${name.padEnd(4)}${value === REDACTED ? value : paddedAddress(value)}  ${target}`.trimEnd();

export const crash = defineQuery({
  name: 'crash',
  describe: 'say why the JVM died: the signal or error, the code at fault, and the thread with its stack and registers',
  example: 'core',
  parameters: FRAME_PARAMETERS,
  kinds: {
    class: 'class',
    method: 'text',
    file: 'text',
    kind: 'text',
    gap: 'text',
    line: 'id',
    function: 'text',
    library: 'text',
    pc: 'address',
  },
  needs: 'vm',
  canHideContents: true,
  restsOn: 'stacks',
  run(context, { mixed, locals }) {
    const { vm, task } = context;
    const found = crashOf(vm, task);
    const { description, reason, signal, pc, thread, message, outOfMemoryErrors, function: where, compiling } = found;
    const { hidesValues } = vm.image;
    const registers =
      found.registers &&
      describeRegisters(vm, found.registers, task).map(({ name, value, target }) => ({
        name,
        value: hidesValues && !target ? REDACTED : `0x${value.toString(16)}`,
        target,
      }));
    const whole = codeOfCrash(vm, found, task);
    const isInLibrary = whole.neighbours.some(({ address }) => vm.image.libraryAt(address));
    const code = context.hidesContents && !isInLibrary ? withoutInstructions(whole) : whole;
    const neighbours = code.neighbours.map(instructionRow);
    const operation = task.attempt("the VM's operation", () => vmOperation(vm));
    const summary = {
      description,
      reason,
      signal: signal?.name ?? null,
      signalCode: signal?.code,
      faultAddress: signal?.address === undefined ? null : vm.image.addressText(signal.address),
      sender: signal?.sender,
      pc: pc === undefined ? null : vm.image.addressText(pc),
      function: where ?? null,
      library: found.library ?? null,
      instruction: code.instruction ?? null,
      missingInstruction: code.missingInstruction,
      badAccess: code.isAccessRedacted ? REDACTED : code.badAccess && accessText(code.badAccess, hidesValues),
      message,
      mappedFile: found.mappedFile?.path,
      mappedFileOffset: found.mappedFile?.offset,
      requestedBytes: found.requestedBytes,
      stackOverflow: found.isStackOverflow || undefined,
      compiling: compiling ? describeCompilation(compiling) : null,
      tier: compiling?.tier,
      thread: thread?.name ?? null,
      nativeId: thread?.tid,
      safepoint: task.attempt('the safepoint', () => safepointState(vm)) ?? 'unknown',
      vmOperation: operation === null ? 'none' : (operation ?? 'unknown'),
      collection: task.attempt('the heap', () => (hasHeap(vm) && heapOf(vm).collecting) || 'none') ?? 'unknown',
      outOfMemoryErrors: outOfMemoryErrors ?? 'unknown',
    };
    // The text for people always has the machine frames. If those end early they say so, but the answer counts as partial
    // only if --mixed asked for them.
    const isMixed = mixed ?? !context.wantsWholeValues;
    const stack = isMixed
      ? task.attempt('the stack', () => crashStack(vm, found, mixed ? task : Task.reportedElsewhere()))
      : undefined;
    const frames = frameRows(
      context,
      stack ? withSources(vm, stack, task) : (thread?.java?.stack ?? []),
      thread?.java?.awaited,
      {
        mixed: isMixed,
        locals,
      },
    );
    const withoutLines: LackingLines = {};
    noteLackingLines(context, frames, withoutLines);
    return {
      summary: {
        ...summary,
        faultRegister: code.badAccess?.registers.at(0)?.name,
        neighbours,
        registers: registers ?? null,
        withoutLines: isMixed ? withoutLines : undefined,
      },
      columns: [
        'class',
        'method',
        'file',
        'line',
        'kind',
        'gap',
        ...(mixed ? (['function', 'library', 'pc'] as const) : []),
      ],
      rows: frames,
      text: (rows) => [
        ...summaryLines(summary),
        ...(frames.length > 0 ? ['', `"${thread?.name}"`] : []),
        ...stackLines(folded([...rows] as FrameRow[])),
        ...(neighbours.length > 0 ? ['', 'Instructions:', ...instructionLines(neighbours)] : []),
        ...(registers ? ['', 'Registers:', ...registers.map(registerLine)] : []),
        ...(Object.keys(withoutLines).length > 0 ? ['', ...lackingLinesText(withoutLines)] : []),
      ],
    };
  },
});
