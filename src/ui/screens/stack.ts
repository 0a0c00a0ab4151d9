// The screens for one thread's stack, and one frame's locals.

import type { Row } from '../../queries/columns.js';
import { visible } from '../../queries/text.js';
import type { ThreadRow } from '../../queries/what-happened/thread-rows.js';
import { remarkLines } from '../../queries/what-happened/thread-rows.js';
import { wrapped } from '../lines.js';
import { ListScreen } from '../list-screen.js';
import type { Host, Screen } from '../screen.js';
import { opens } from '../screen.js';

/** What the stack's screen needs to know of its thread. */
export type ThreadLink = Pick<ThreadRow, 'name' | 'header' | 'object' | 'nativeId' | 'frames'> & Partial<ThreadRow>;

function localsScreen(host: Host, thread: string, name: string, depth: number, frame: string): Screen {
  return new ListScreen(host, {
    title: 'Locals',
    question: { query: 'locals', args: { thread, name, depth } },
    header: (_, width) => wrapped(visible(frame), width, { bold: true }),
    empty: 'It has no variables here.',
    enter: { label: 'open', open: (row) => (row.address ? host.destinations.object(`${row.address}`) : undefined) },
    objectOf: (row) => row.address,
  });
}

export function stackScreen(host: Host, thread: ThreadLink, mixed: boolean = true): Screen {
  const { name, header, object, nativeId, frames, state, waitsIn } = thread;
  const key = object ?? `${nativeId ?? name}`;
  const lock = frames.flatMap(({ locks }) => locks ?? []).find(({ address }) => address)?.address;
  const remarks = [
    state && object && `${state}${waitsIn ? ` (${waitsIn})` : ''}`,
    thread.compiling,
    ...remarkLines(thread),
  ];
  const depthIn = (page: Row): number | undefined => (typeof page.depth === 'number' ? page.depth : undefined);
  return new ListScreen(host, {
    title: thread.label ?? name,
    question: { query: 'stack', args: { thread: key, name, mixed } },
    header: (_, width) => [
      ...wrapped(visible(header), width, { bold: true }),
      ...remarks.flatMap((remark) => (remark ? wrapped(visible(remark.trim()), width) : [])),
    ],
    empty: 'It has no Java frames.',
    // The cursor starts at the frame that a signal interrupted, since the frames above it are the handler's.
    startOf: ({ rows }) =>
      Math.max(
        0,
        rows.findLastIndex(({ interrupted }) => interrupted),
      ),
    enter: {
      label: 'locals',
      open(row) {
        const depth = depthIn(row);
        if (row.lock) return host.destinations.object(`${row.lock}`);
        return depth === undefined ? undefined : localsScreen(host, key, name, depth, `${row.frame}`);
      },
    },
    keys: (row) => [
      ...(row?.code ? [opens(host, 'd', 'disassemble', () => host.destinations.code(`${row.code}`))] : []),
      {
        keys: ['v'],
        label: mixed ? 'Java only' : 'machine frames',
        run: () => host.replace(stackScreen(host, thread, !mixed)),
      },
      ...(object ? [opens(host, 'o', 'thread object', () => host.destinations.object(object))] : []),
      ...(lock ? [opens(host, 'L', 'first lock', () => host.destinations.object(lock))] : []),
    ],
  });
}
