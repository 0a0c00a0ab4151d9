// The `threads` command: every thread with its stack, as jstack prints them.

import { type ImageThread, isVmThread, waitsForUnknownMonitor } from '../../../agent/analysis/image-threads.js';
import { StackGroups } from '../../../agent/analysis/stack-groups.js';
import { type Address, hex } from '../../../agent/base/address.js';
import { reportedElsewhere } from '../../../agent/base/errors.js';
import { Task } from '../../../agent/base/task.js';
import { lockedInFrames } from '../../../agent/hotspot/threads/monitors/monitor-owners.js';
import { callsOf, isFrame, type Wait } from '../../../agent/java/threads.js';
import { mixedEntriesOf } from '../../../agent/model/frames.js';
import { ThreadModel } from '../../../agent/model/threads.js';
import { matcher, PATTERN } from '../arguments.js';
import { defineQuery, indexedRows } from '../query.js';
import { FRAME_PARAMETERS, type LockRow, lockRow } from './frame-rows.js';
import { deadlockLines, hangLines, hangsOf, noWaitsLine } from './hang-lines.js';
import { dumpHeader } from './jstack-headers.js';
import { type ThreadRow, threadLines, threadRow, type WaitRow } from './thread-rows.js';

/** For each thread, the monitors that others wait to get from it. */
function contendedMonitors(waits: ReadonlyMap<ImageThread, Wait<ImageThread>>): Map<ImageThread, Set<Address>> {
  const monitors = new Map<ImageThread, Set<Address>>();
  for (const {
    kind,
    address,
    holders: [holder],
  } of waits.values())
    if (kind === 'monitor') monitors.set(holder, (monitors.get(holder) ?? new Set<Address>()).add(address));
  return monitors;
}

const waitRow = ({ kind, address, holders, endedHolder, queuedIn, isInferred }: Wait): WaitRow => ({
  kind,
  address: hex(address),
  holders: holders.map(({ name }) => name),
  endedHolder,
  queuedIn: queuedIn === undefined ? undefined : hex(queuedIn),
  inferred: (isInferred && holders.length > 0) || undefined,
});

export const threads = defineQuery({
  name: 'threads',
  describe: 'list the threads with their Java stacks, locks and deadlocks, as jstack does',
  example: 'core --group',
  parameters: {
    pattern: { ...PATTERN, positional: true, describe: `only threads with such a name: ${PATTERN.describe}` },
    group: {
      type: 'boolean',
      describe:
        'fold threads that have the same state and stack; as text, parked virtual threads are folded unless --no-group',
    },
    blocked: { type: 'boolean', describe: 'only threads that wait for another, and those that hold others up' },
    ...FRAME_PARAMETERS,
    quick: {
      type: 'boolean',
      describe: 'do not walk the heap, and so leave out unmounted virtual threads and the lists of owned locks',
    },
  },
  kinds: {
    count: 'count',
    nativeId: 'count',
    cpuMs: 'count',
    cpuPercent: 'count',
    name: 'text',
    state: 'text',
    id: 'text',
    blockedBy: 'text',
    top: 'text',
    daemon: 'value',
    virtual: 'value',
  },
  needs: 'threads',
  restsOn: 'stacks',
  run(context, { pattern, group, blocked, quick, ...options }) {
    const { image, task } = context;
    const objects = context.heap.objects(task);
    const model = new ThreadModel(image, task, { quick });
    const { waits, deadlocks: cycles } = model;
    const hangs = hangsOf(image, model);
    const contended = contendedMonitors(waits);
    const locked = (lock: Address): LockRow => lockRow(objects, 'locked', lock, task);
    const heldUp = new Map(
      [...waits]
        .filter(([, { kind }]) => kind === 'write lock' || kind === 'mutex')
        .flatMap(([{ name }, { kind, address, holders }]) =>
          holders.map((holder) => [holder, { kind, address: hex(address), waiter: name }] as const),
        ),
    );
    const rowOf = (thread: ImageThread): ThreadRow => {
      const others = [...(contended.get(thread) ?? [])].filter(
        (lock) => isVmThread(thread) && !lockedInFrames(thread).includes(lock),
      );
      const wait = waits.get(thread);
      // Object.assign is used because spreading a row into a new one takes longer than making it.
      return Object.assign(threadRow(context, thread, options), {
        otherMonitors: others.length > 0 ? others.map(locked) : undefined,
        synchronizers: model.synchronizersOf(thread)?.map(locked),
        blockedBy: model.blockedBy(thread)?.name,
        waitsFor: wait && waitRow(wait),
        holdsUp: heldUp.get(thread),
        deadlocked: model.isDeadlocked(thread) || undefined,
      });
    };
    const matches = matcher(pattern);
    const isInvolved = (thread: ImageThread): boolean =>
      waits.has(thread) ||
      model.isHolder(thread) ||
      model.stallOf(thread) !== undefined ||
      waitsForUnknownMonitor(thread);
    const listed = (options.mixed ? model.all : model.java).filter(
      (thread) => matches(thread.name) && (!blocked || isInvolved(thread)),
    );
    const withGaps = listed.filter((thread) => !callsOf(thread).every(isFrame)).length;
    const groupsOf = (mayFold: (thread: ImageThread) => boolean): ImageThread[][] => {
      const stacks = new StackGroups();
      listed.forEach((thread, index) => {
        task.progress('Comparing stacks', index, listed.length);
        const isOnStack = options.mixed && (thread.platform ?? thread.nativeId);
        if (mayFold(thread))
          stacks.add(
            thread,
            isOnStack ? reportedElsewhere(() => mixedEntriesOf(image, thread, Task.reportedElsewhere())) : undefined,
          );
      });
      return stacks.sorted;
    };
    const groups = group ? groupsOf(() => true) : [];
    const totalOf = (members: readonly ImageThread[], key: 'cpuMs' | 'cpuPercent'): number | null => {
      const known = members.flatMap((thread) => model.cpuOf(thread)?.[key] ?? []);
      return known.length > 0 ? known.reduce((sum, each) => sum + each) : null;
    };
    // A group shows the locks of its first thread.
    const groupRow = (members: readonly ImageThread[]): ThreadRow => ({
      ...rowOf(members[0]),
      cpuMs: totalOf(members, 'cpuMs'),
      cpuPercent: totalOf(members, 'cpuPercent'),
      count: members.length,
      names: members.map(({ name }) => name),
    });
    const mounted = new Set(model.java.flatMap(({ carries }) => carries ?? []));
    // A thread that another waits for is always shown by itself.
    const isOneOfMany = (thread: ImageThread): boolean =>
      thread.isVirtual && !thread.platform && !mounted.has(thread) && !model.isHolder(thread);
    function* withVirtualGrouped(): Generator<ThreadRow> {
      for (const thread of listed) if (!isOneOfMany(thread)) yield rowOf(thread);
      for (const members of groupsOf(isOneOfMany)) yield groupRow(members);
    }
    return {
      summary: {
        threads: listed.length,
        virtualThreads: listed.filter(({ isVirtual }) => isVirtual).length,
        withGaps,
        resting: model.resting.length,
        deadlocks: cycles.map((cycle) => cycle.map(({ name }) => name)),
        ...hangs,
      },
      columns: [
        ...(group ? (['count'] as const) : []),
        'name',
        'state',
        'id',
        'nativeId',
        'cpuMs',
        'cpuPercent',
        'daemon',
        'virtual',
        'blockedBy',
        'top',
      ],
      ...(group
        ? indexedRows(groups.length, (index) => groupRow(groups[index]))
        : indexedRows(listed.length, (index) => rowOf(listed[index]))),
      textRows: group === undefined && !options.locals ? withVirtualGrouped() : undefined,
      *text(shown) {
        yield* [task.attempt("the VM's name", () => dumpHeader(image)) ?? 'Full thread dump:', ''];
        if (listed.length === 0 && pattern !== undefined)
          yield* [`No ${blocked ? 'such ' : ''}thread's name matches "${pattern}".`, ''];
        else if (listed.length === 0 && blocked) yield* [noWaitsLine(model.resting.length), ''];
        for (const row of shown) yield* threadLines(row as ThreadRow);
        for (const cycle of cycles) if (cycle.some(({ name }) => matches(name))) yield* deadlockLines(cycle.map(rowOf));
        if (cycles.length > 0)
          yield `Found ${cycles.length} deadlock${cycles.length > 1 ? 's' : ''}${pattern === undefined ? '' : ' among all threads'}.`;
        yield* hangLines(hangs);
      },
    };
  },
});
