import { blockers, deadlocks } from '../../agent/analysis/threads/deadlocks.js';
import { runningThreads, threadDump } from '../../agent/analysis/threads/thread-dump.js';
import { releaseOf } from '../../agent/layout/release.js';
import { objectReader } from '../../agent/vm/oops/object-reader.js';
import { matcher, PATTERN } from './arguments.js';
import { defineQuery } from './query.js';
import { lockRow, paddedAddress, stackLines, type ThreadRow, threadLines, threadRow } from './thread-rows.js';

/** One row for each state and stack, the commonest first. It shows the locks of its first thread. */
function grouped(rows: readonly ThreadRow[]): ThreadRow[] {
  const groups = new Map<string, { first: ThreadRow; names: string[] }>();
  for (const row of rows) {
    const key = `${row.state} ${row.frames.map((frame) => `${frame.class}.${frame.method}:${frame.line}`)}`;
    const group = groups.get(key) ?? { first: row, names: [] };
    groups.set(key, group);
    group.names.push(row.name);
  }
  return [...groups.values()]
    .map(({ first, names }) => ({ ...first, count: names.length, names }))
    .sort((a, b) => b.count - a.count);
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
  run({ vm, task }, { pattern, group, quick }) {
    const objects = objectReader(vm, task);
    const dump = quick ? { threads: runningThreads(vm, task), synchronizers: undefined } : threadDump(vm, task);
    const holders = blockers(objects, dump.threads);
    const cycles = deadlocks(holders);
    const stuck = new Set(cycles.flat());
    const rowOf = (thread: (typeof dump.threads)[number]): ThreadRow => ({
      ...threadRow(objects, thread),
      synchronizers:
        dump.synchronizers &&
        (dump.synchronizers.get(thread.object) ?? []).map((lock) => lockRow(objects, 'locked', lock)),
      blockedBy: holders.get(thread)?.name,
      deadlocked: stuck.has(thread) || undefined,
    });
    const matches = matcher(pattern);
    const rows = dump.threads.filter(({ name }) => matches(name)).map(rowOf);
    return {
      summary: {
        threads: rows.length,
        virtualThreads: rows.filter((row) => row.virtual).length,
        withGaps: rows.filter(({ frames }) => frames.some(({ gap }) => gap)).length,
        deadlocks: cycles.map((cycle) => cycle.map(({ name }) => name)),
      },
      columns: [
        ...(group ? ['count'] : []),
        'name',
        'state',
        'id',
        'nativeId',
        'daemon',
        'virtual',
        'blockedBy',
        'top',
      ],
      rows: group ? grouped(rows) : rows,
      *text(shown) {
        yield* [`Full thread dump ${releaseOf(vm).build.replace(/ \(.*/s, '')} (${releaseOf(vm).release}):`, ''];
        if (rows.length === 0 && pattern !== undefined) yield* [`No thread's name matches "${pattern}".`, ''];
        for (const row of shown) yield* threadLines(row as ThreadRow);
        for (const cycle of cycles) if (cycle.some(({ name }) => matches(name))) yield* deadlockLines(cycle.map(rowOf));
        if (cycles.length > 0)
          yield `Found ${cycles.length} deadlock${cycles.length > 1 ? 's' : ''}${pattern === undefined ? '' : ' among all threads'}.`;
      },
    };
  },
});
