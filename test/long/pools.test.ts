import { expect, test } from 'vitest';
import { open } from '../../agent/api/open.ts';
import { withCase } from '../support/cases.ts';
import { ask, cli, rowsBy } from '../support/cli.ts';
import { inspect, KEY } from '../support/inspector.tsx';
import { jdks, jdksOf, sample } from '../support/jdks.ts';
import { sampledSnapshot } from '../support/triage.ts';

test.each(sample(jdks))('executors have the figures that they give themselves, on $name', (jdk) =>
  withCase(jdk, [], 'Executing', async (jvm) => {
    const expected = Object.fromEntries(
      jvm.log.map((line) => [`Executing.${line.split(' ')[0]}`, JSON.parse(line.replace(/^\w+/, ''))]),
    );
    expect(expected['Executing.full']).toEqual([3, 3, 3, 4]);
    jvm.jcmd('GC.heap_dump', jvm.path('dump'));
    for (const image of [jvm.path('dump'), await jvm.abort()]) {
      const rows = (await ask('pools', image)).rows.filter(({ owner }) => owner.startsWith('Executing.'));
      expect(
        Object.fromEntries(rows.map(({ owner, size, max, busy, queued }) => [owner, [size, max, busy, queued]])),
      ).toEqual(expected);
    }
  }),
);

test.each(jdksOf(21))('the library and the inspector show pools and their waits, on $name', (jdk) =>
  withCase(jdk, [], 'Starved', async (jvm) => {
    const image = await sampledSnapshot(jvm);
    const vm = open(image);
    const [pool] = vm.pools;
    expect(pool).toMatchObject({ kind: 'executor', owner: 'Starved.pool', size: 4, busy: 4, queued: 20, waiting: 4 });
    const { main, 'pool-1-thread-1': worker } = rowsBy(vm.threads, 'name');
    expect([main.waitsFor.kind, main.blockedBy, worker.waitsFor.queuedIn]).toEqual(['future', worker, pool.address]);
    expect(vm.triage().findings[0].evidence).toMatchObject({
      type: 'pool-deadlock',
      figures: { workers: 4 },
      cause: { frame: 'Starved.order' },
    });
    vm.close();
    expect((await cli(['pools', image, (await ask('statics', image, 'Starved')).rows[1].address])).err).toContain(
      'is no live pool',
    );

    const { press } = inspect({ current: image });
    expect(await press()).toContain('All 4 workers of Starved.pool');
    expect(await press(':', ...'pools', KEY.enter)).toMatch(/saturated.*Starved\.pool/s);
    expect(await press(KEY.enter)).toMatch(/busy +pool-1-thread-\d +Starved\.order/);
    expect(await press(KEY.enter)).toContain('CompletableFuture');
  }),
);

test.each(jdksOf(17))('a version of a library that is not known is not checked', (jdk) =>
  withCase(jdk, [], 'future.hikari.pool.FuturePool', async (jvm) => {
    const core = await jvm.abort();
    const reason = expect.stringMatching(/version of HikariCP is not known: .* no field sharedList/);
    expect((await ask('pools', core)).rows).toContainEqual(
      expect.objectContaining({ state: 'not checked', size: null, notChecked: reason }),
    );
    expect((await ask('triage', core)).summary.notChecked['future.hikari.pool.HikariPool']).toEqual(reason);
  }),
);

test.each(
  jdksOf(17).flatMap((jdk) => [
    { jdk, mode: 'changed', reason: /ProxyConnection: it has no field delegate/ },
    { jdk, mode: 'renamed', reason: /the class in which it lends connections was not found/ },
  ]),
)('connections that are lent in a $mode class are not called leaked', ({ jdk, mode, reason }) =>
  withCase(jdk, [], `future.hikari.pool.FuturePool ${mode}`, async (jvm) => {
    const core = await jvm.abort();
    const pool = (await ask('pools', core)).rows.find(({ kind }) => kind === 'connections');
    expect(pool).toMatchObject({ busy: 6, max: 6, notChecked: expect.stringMatching(reason) });
    expect(pool.loans.map(({ role }) => role)).toEqual(Array(6).fill('lent'));
    const { rows, summary } = await ask('triage', core);
    expect(rows.filter(({ kind }) => kind === 'pool-exhausted')).toEqual([]);
    expect(summary.notChecked['the loans of future.hikari.pool.HikariPool']).toMatch(reason);
  }),
);
