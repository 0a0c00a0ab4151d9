// The `threads` command: every thread with its stack, as jstack prints them.

import { type ImageThread, isVmThread, waitsForUnknownMonitor } from '../../../agent/analysis/image-threads.js';
import { StackGroups } from '../../../agent/analysis/stack-groups.js';
import { type Address, hex } from '../../../agent/base/address.js';
import { badInput, ImageError, reportedElsewhere } from '../../../agent/base/errors.js';
import { Task } from '../../../agent/base/task.js';
import { lockedInFrames } from '../../../agent/hotspot/threads/monitors/monitor-owners.js';
import { callsOf, isFrame, labelOf, type Wait } from '../../../agent/java/threads.js';
import { mixedEntriesOf } from '../../../agent/model/frames.js';
import { ThreadModel } from '../../../agent/model/threads.js';
import { defineQuery, indexedRows } from '../query.js';
import { FRAME_PARAMETERS, type LackingLines, type LockRow, lockRow, noteLackingLines } from './frame-rows.js';
import { deadlockLines, hangLines, hangsOf, noWaitsLine } from './hang-lines.js';
import { dumpHeader } from './jstack-headers.js';
import { lackingLinesText, stackLines } from './stack-lines.js';
import { CHOICE_PARAMETERS, nameTest, stackTest, stateTest } from './thread-choice.js';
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
  holders: holders.map(labelOf),
  endedHolder,
  queuedIn: queuedIn === undefined ? undefined : hex(queuedIn),
  inferred: (isInferred && holders.length > 0) || undefined,
});

function cpuTotal(model: ThreadModel, members: readonly ImageThread[], key: 'cpuMs' | 'cpuPercent'): number | null {
  const known = members.flatMap((thread) => model.cpuOf(thread)?.[key] ?? []);
  return known.length > 0 ? known.reduce((sum, each) => sum + each) : null;
}

function sortByCpu<T>(model: ThreadModel, rows: T[], threadsOf: (row: T) => readonly ImageThread[]): void {
  if (!model.all.some((thread) => model.cpuOf(thread)))
    throw new ImageError('unsupported', 'this image has no CPU times to sort by; "coldspot snapshot PID" records them');
  const mostFirst = (key: 'cpuMs' | 'cpuPercent'): ((a: T, b: T) => number) => {
    const totals = new Map(rows.map((row) => [row, cpuTotal(model, threadsOf(row), key) ?? -1]));
    return (a, b) => Number(totals.get(b)) - Number(totals.get(a));
  };
  rows.sort(mostFirst('cpuMs')).sort(mostFirst('cpuPercent'));
}

export const threads = defineQuery({
  name: 'threads',
  describe: 'list the threads with their Java stacks, locks and deadlocks, as jstack does',
  example: 'core --group',
  parameters: {
    ...CHOICE_PARAMETERS,
    sort: {
      type: 'string',
      describe: '"cpu" puts first the threads that used most, just before a snapshot and then in all',
    },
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
    nativeId: 'id',
    cpuMs: 'count',
    cpuPercent: 'count',
    name: 'text',
    label: 'text',
    state: 'text',
    id: 'text',
    blockedBy: 'text',
    top: 'text',
    activity: 'text',
    applicationFrame: 'text',
    daemon: 'value',
    virtual: 'value',
  },
  needs: 'threads',
  canHideContents: true,
  restsOn: 'stacks',
  run(context, { pattern, stack, state, sort, group, blocked, quick, ...options }) {
    const { image, task } = context;
    if (sort !== undefined && sort.trim().toLowerCase() !== 'cpu')
      throw badInput(`threads cannot be sorted by "${sort}"; use --sort cpu`);
    const hasName = nameTest(pattern);
    const tests = [hasName, stateTest(state), stackTest(context, stack, options.mixed)];
    const isSearch = stack !== undefined || state !== undefined;
    const objects = context.heap.objects(task);
    const model = new ThreadModel(image, task, { quick });
    const { waits, deadlocks: cycles } = model;
    const hangs = hangsOf(image, model);
    const contended = contendedMonitors(waits);
    const locked = (lock: Address): LockRow => lockRow(objects, 'locked', lock, task);
    const heldUp = new Map(
      [...waits]
        .filter(([, { kind }]) => kind === 'write lock' || kind === 'mutex')
        .flatMap(([waiter, { kind, address, holders }]) =>
          holders.map((holder) => [holder, { kind, address: hex(address), waiter: labelOf(waiter) }] as const),
        ),
    );
    const withoutLines: LackingLines = {};
    const rowOf = (thread: ImageThread): ThreadRow => {
      const others = [...(contended.get(thread) ?? [])].filter(
        (lock) => isVmThread(thread) && !lockedInFrames(thread).includes(lock),
      );
      const wait = waits.get(thread);
      const holder = model.blockedBy(thread);
      const row = threadRow(context, thread, options);
      if (options.mixed) noteLackingLines(context, row.frames, withoutLines);
      // Object.assign is used because spreading a row into a new one takes longer than making it.
      return Object.assign(row, {
        otherMonitors: others.length > 0 ? others.map(locked) : undefined,
        synchronizers: model.synchronizersOf(thread)?.map(locked),
        blockedBy: holder && labelOf(holder),
        waitsFor: wait && waitRow(wait),
        holdsUp: heldUp.get(thread),
        deadlocked: model.isDeadlocked(thread) || undefined,
      });
    };
    const isInvolved = (thread: ImageThread): boolean =>
      waits.has(thread) ||
      model.isHolder(thread) ||
      model.stallOf(thread) !== undefined ||
      waitsForUnknownMonitor(thread);
    const listed = (options.mixed ? model.all : model.java).filter(
      (thread) => (!blocked || isInvolved(thread)) && tests.every((test) => test(thread)),
    );
    if (sort !== undefined) sortByCpu(model, listed, (thread) => [thread]);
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
    if (sort !== undefined) sortByCpu(model, groups, (members) => members);
    // A group shows the locks of its first thread.
    const groupRow = (members: readonly ImageThread[]): ThreadRow => ({
      ...rowOf(members[0]),
      cpuMs: cpuTotal(model, members, 'cpuMs'),
      cpuPercent: cpuTotal(model, members, 'cpuPercent'),
      count: members.length,
      names: members.map(labelOf),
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
        deadlocks: cycles.map((cycle) => cycle.map(labelOf)),
        ...hangs,
        withoutLines: options.mixed ? withoutLines : undefined,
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
      searchedIn: (row) => [...((row as ThreadRow).names ?? []), ...stackLines((row as ThreadRow).frames)],
      isNo: () => isSearch && listed.length === 0 && task.problems.length === 0,
      textRows: group === undefined && !options.locals ? withVirtualGrouped() : undefined,
      *text(shown) {
        yield* [task.attempt("the VM's name", () => dumpHeader(image)) ?? 'Full thread dump:', ''];
        if (listed.length === 0 && isSearch) yield* ['No thread matches.', ''];
        else if (listed.length === 0 && pattern !== undefined)
          yield* [`No ${blocked ? 'such ' : ''}thread's name matches "${pattern}".`, ''];
        else if (listed.length === 0 && blocked) yield* [noWaitsLine(model.resting.length), ''];
        for (const row of shown) yield* threadLines(row as ThreadRow);
        if (Object.keys(withoutLines).length > 0) yield* [...lackingLinesText(withoutLines), ''];
        const isShown = (thread: ImageThread): boolean => (isSearch ? listed.includes(thread) : hasName(thread));
        for (const cycle of cycles) if (cycle.some(isShown)) yield* deadlockLines(cycle.map(rowOf));
        if (cycles.length > 0)
          yield `Found ${cycles.length} deadlock${cycles.length > 1 ? 's' : ''}${pattern === undefined && !isSearch ? '' : ' among all threads'}.`;
        yield* hangLines(hangs);
      },
    };
  },
});
