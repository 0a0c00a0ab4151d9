// One thread's stack, and one frame's locals, for the inspector.

import {
  type ImageThread,
  otherThreadsOf,
  quickThreadsOf,
  threadsAndLocksOf,
} from '../../../agent/analysis/image-threads.js';
import { hex } from '../../../agent/base/address.js';
import { badInput } from '../../../agent/base/errors.js';
import { Task } from '../../../agent/base/task.js';
import { isFrame } from '../../../agent/java/threads.js';
import { type ImageEntry, mixedEntriesOf } from '../../../agent/model/frames.js';
import { instructionOf } from '../../../agent/process/unwind/native-frame.js';
import { type Context, defineQuery } from '../query.js';
import { folded } from '../what-happened/folding.js';
import { FRAME_PARAMETERS, frameRows } from '../what-happened/frame-rows.js';
import { type LocalRow, localRows, localText } from '../what-happened/local-rows.js';
import { stackLines } from '../what-happened/stack-lines.js';

const THREAD = {
  type: 'string',
  required: true,
  describe: "its object's address, or else its native id or its name",
} as const;

const NAME = { type: 'string', describe: 'its name, by which the command line knows it' } as const;

function threadNamed({ image, task }: Context, key: string): ImageThread {
  const matches = ({ object, platform, nativeId, name }: ImageThread): boolean =>
    key === hex(object) || key === `${platform?.tid ?? nativeId ?? name}`;
  const thread =
    [...quickThreadsOf(image, task), ...otherThreadsOf(image, task)].findLast(matches) ??
    threadsAndLocksOf(image, task).threads.find(matches);
  if (thread) return thread;
  throw badInput(`this image has no thread ${key}`);
}

/** An address inside the instruction that a machine frame or a compiled one is at. */
function codeOf(entry: ImageEntry): string | undefined {
  if ('native' in entry) return hex(instructionOf(entry.native));
  const isCompiled = 'machine' in entry && (entry.kind === 'compiled' || entry.kind === 'inlined');
  return isCompiled && entry.machine ? hex(entry.machine.pc) : undefined;
}

/** A row for each line, with the depth among the Java frames of the frame that it belongs to. */
export const stack = defineQuery({
  name: 'stack',
  describe: "a thread's frames and locks",
  example: '',
  parameters: { thread: THREAD, name: NAME, mixed: FRAME_PARAMETERS.mixed },
  kinds: { frame: 'text' },
  needs: 'threads',
  restsOn: 'stacks',
  run(context, { thread: key, mixed }) {
    const thread = threadNamed(context, key);
    // Machine frames that end early say so in a row of their own.
    const kept = { ...thread, stack: thread.stack } as ImageThread;
    const entries = mixed ? mixedEntriesOf(context.image, kept, Task.reportedElsewhere()) : kept.stack;
    const depths = new Map<ImageEntry, number>(kept.stack.map((entry, depth) => [entry, depth]));
    const frames = frameRows(context, entries, thread.awaited, {}).map((row, index) => ({
      ...row,
      module: undefined,
      code: codeOf(entries[index]),
      depth: row.method === null ? undefined : depths.get(entries[index]),
    }));
    const rows = folded(frames).flatMap((row) =>
      [...stackLines([row])].map((line, index) => ({
        frame: line.replace('\t-', '  -').replace('\t', ''),
        depth: row.depth,
        code: row.code,
        interrupted: row.interrupted,
        lock: row.locks?.[index - 1]?.address,
      })),
    );
    return { summary: {}, columns: ['frame'], rows };
  },
});

export const locals = defineQuery({
  name: 'locals',
  describe: "a frame's variables",
  example: '',
  parameters: {
    thread: THREAD,
    name: NAME,
    depth: { type: 'count', required: true, describe: 'among its Java frames' },
  },
  kinds: { name: 'text', type: 'class', value: 'text', address: 'address' },
  needs: 'threads',
  restsOn: 'stacks',
  run(context, { thread, depth }) {
    const frame = threadNamed(context, thread).stack.at(depth);
    if (!frame || !isFrame(frame)) throw badInput(`that thread has no Java frame ${depth}`);
    const withFields = (
      row: LocalRow,
      prefix: string,
    ): { name: string; type: string; value: string; address?: string | null }[] => [
      { name: prefix + row.name, type: row.type, value: localText(row), address: row.address },
      ...(row.fields ?? []).flatMap((field) => withFields(field, `${prefix}  `)),
    ];
    return {
      summary: {},
      columns: ['name', 'type', 'value'],
      rows: (localRows(context, frame) ?? []).flatMap((row) => withFields(row, '')),
    };
  },
});
