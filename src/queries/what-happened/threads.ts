import { blockers, deadlocks } from '../../../agent/analysis/vm/threads/deadlocks.js';
import { lockedInFrames } from '../../../agent/analysis/vm/threads/monitor-owners.js';
import { StackGroups } from '../../../agent/analysis/vm/threads/stack-groups.js';
import { runningThreads, type ThreadInfo, threadDump } from '../../../agent/analysis/vm/threads/thread-dump.js';
import type { Address } from '../../../agent/base/address.js';
import { objectReader } from '../../../agent/hotspot/oops/object-reader.js';
import { isFrame } from '../../../agent/hotspot/threads/frames/frame-reader.js';
import { matcher, PATTERN } from '../arguments.js';
import { defineQuery, indexedRows } from '../query.js';
import { dumpHeader, paddedAddress } from './jstack-headers.js';
import { type LockRow, lockRow, stackLines, type ThreadRow, threadLines, threadRow } from './thread-rows.js';

/** For each thread, the monitors that others wait to get from it. */
function contendedMonitors(holders: ReadonlyMap<ThreadInfo, ThreadInfo>): Map<ThreadInfo, Set<Address>> {
  const monitors = new Map<ThreadInfo, Set<Address>>();
  for (const [{ awaited }, holder] of holders) {
    if (awaited && awaited.how !== 'parking to wait for')
      monitors.set(holder, (monitors.get(holder) ?? new Set<Address>()).add(awaited.object));
  }
  return monitors;
}

function* deadlockLines(cycle: readonly ThreadRow[]): Generator<string> {
  yield* ['Found one Java-level deadlock:', '============================='];
  for (const { name, frames, blockedBy } of cycle) {
    const lock = frames.flatMap(({ locks }) => locks ?? []).find(({ how }) => how !== 'locked');
    const address = paddedAddress(lock?.address ?? null);
    yield `"${name}":`;
    yield lock?.how === 'parking to wait for'
      ? `  waiting for ownable synchronizer ${address}, (a ${lock.class}),`
      : `  waiting to lock monitor ${address} (object ${address}, a ${lock?.class}),`;
    yield* [`  which is held by "${blockedBy}"`, ''];
  }
  yield* [
    'Java stack information for the threads listed above:',
    '===================================================',
  ];
  for (const { name, frames } of cycle) yield* [`"${name}":`, ...stackLines(frames)];
  yield '';
}

export const threads = defineQuery({
  name: 'threads',
  describe: 'list the threads with their Java stacks, locks and deadlocks, as jstack does',
  example: 'core --group',
  parameters: {
    pattern: { ...PATTERN, positional: true, describe: `only threads with such a name: ${PATTERN.describe}` },
    group: { type: 'boolean', describe: 'fold threads that have the same state and stack' },
    quick: {
      type: 'boolean',
      describe: 'do not walk the heap, and so leave out unmounted virtual threads and the lists of owned locks',
    },
  },
  kinds: {
    count: 'count',
    nativeId: 'count',
    name: 'text',
    state: 'text',
    id: 'text',
    blockedBy: 'text',
    top: 'text',
    daemon: 'value',
    virtual: 'value',
  },
  restsOn: 'stacks',
  run({ vm, task }, { pattern, group, quick }) {
    const objects = objectReader(vm, task);
    const dump = quick ? { threads: runningThreads(vm, task), synchronizers: undefined } : threadDump(vm, task);
    const holders = blockers(objects, dump.threads, task);
    const cycles = deadlocks(holders);
    const stuck = new Set(cycles.flat());
    const contended = contendedMonitors(holders);
    const locked = (lock: Address): LockRow => lockRow(objects, 'locked', lock, task);
    const rowOf = (thread: ThreadInfo): ThreadRow => {
      const others = [...(contended.get(thread) ?? [])].filter((lock) => !lockedInFrames(thread).includes(lock));
      return {
        ...threadRow(objects, thread, task),
        otherMonitors: others.length > 0 ? others.map(locked) : undefined,
        synchronizers: dump.synchronizers && (dump.synchronizers.get(thread.object) ?? []).map(locked),
        blockedBy: holders.get(thread)?.name,
        deadlocked: stuck.has(thread) || undefined,
      };
    };
    const matches = matcher(pattern);
    const listed = dump.threads.filter(({ name }) => matches(name));
    const stacks = new StackGroups();
    let withGaps = 0;
    listed.forEach((thread, index) => {
      task.progress('Comparing stacks', index, listed.length);
      const { stack } = thread;
      if (!stack.every(isFrame)) withGaps++;
      if (group) stacks.add(thread, stack);
    });
    const groups = stacks.sorted;
    // A group shows the locks of its first thread.
    const groupRow = (members: readonly ThreadInfo[]): ThreadRow => ({
      ...rowOf(members[0]),
      count: members.length,
      names: members.map(({ name }) => name),
    });
    return {
      summary: {
        threads: listed.length,
        virtualThreads: listed.filter(({ isVirtual }) => isVirtual).length,
        withGaps,
        deadlocks: cycles.map((cycle) => cycle.map(({ name }) => name)),
      },
      columns: [
        ...(group ? (['count'] as const) : []),
        'name',
        'state',
        'id',
        'nativeId',
        'daemon',
        'virtual',
        'blockedBy',
        'top',
      ],
      ...(group
        ? indexedRows(groups.length, (index) => groupRow(groups[index]))
        : indexedRows(listed.length, (index) => rowOf(listed[index]))),
      *text(shown) {
        yield* [task.attempt("the VM's name", () => dumpHeader(vm)) ?? 'Full thread dump:', ''];
        if (listed.length === 0 && pattern !== undefined) yield* [`No thread's name matches "${pattern}".`, ''];
        for (const row of shown) yield* threadLines(row as ThreadRow);
        for (const cycle of cycles) if (cycle.some(({ name }) => matches(name))) yield* deadlockLines(cycle.map(rowOf));
        if (cycles.length > 0)
          yield `Found ${cycles.length} deadlock${cycles.length > 1 ? 's' : ''}${pattern === undefined ? '' : ' among all threads'}.`;
      },
    };
  },
});
