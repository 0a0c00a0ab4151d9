import { setTimeout } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { ask, cli } from '../support/cli.ts';
import { findingsOfHealthy, HEALTHY, withServer } from '../support/healthy.ts';
import { jdksOf, sample } from '../support/jdks.ts';
import { expectSameAnswers } from '../support/secrets.ts';
import { hasShop, request } from '../support/servers.ts';
import { withHungShop } from '../support/shop.ts';
import { expectCause, sampledSnapshot } from '../support/triage.ts';

const SOCKET = String.raw`shop\.Orders\.askWarehouse, reading from a socket to 127\.0\.0\.1:\d+ with no timeout`;
const POOLS = ['hikari', 'dbcp2', 'dbcp1', 'tomcat-dbcp', 'tomcat-jdbc'];
const onServers = () =>
  sample(['Jetty', 'Tomcat'].flatMap((server) => jdksOf(11, 17, 25).map((jdk) => ({ server, jdk }))));
const connectionsIn = async (image) => (await ask('pools', image)).rows.find(({ kind }) => kind === 'connections');

/** The shop's one finding above low is this. */
async function expectOnly(jvm, kind, finding, shown) {
  // What the last request set off, such as a compilation or the pool's last loan, is then over.
  await setTimeout(1200);
  const image = await sampledSnapshot(jvm);
  const rows = await expectCause(image, kind, new RegExp(finding), shown);
  expect(rows.slice(1).filter(({ severity }) => severity !== 'low')).toEqual([]);
  await ask('redact', image, '-o', `${image}.redacted`, '--force');
  await expectSameAnswers(image, `${image}.redacted`, [['pools'], ['triage']]);
  return image;
}

describe.runIf(hasShop)('with the real libraries', () => {
  test.each(POOLS.flatMap((pool) => onServers().map((on) => ({ ...on, pool }))))(
    'a leaked $pool pool, in $server on $jdk.name',
    ({ server, jdk, pool }) =>
      withHungShop(server, jdk, { pool, page: 'report', count: 35, hung: 30 }, async (jvm) => {
        const finding =
          /is exhausted: all 5 connections are lent.*; no thread has any of them, so they have leaked, never closed; 30 threads wait for one in shop\.Orders\.report/;
        const image = await expectOnly(jvm, 'pool-exhausted', finding, /leaked[\s\S]*waiter .*shop\.Orders\.report/);
        jvm.jcmd('GC.heap_dump', jvm.path('dump'));
        for (const each of [image, jvm.path('dump'), await jvm.abort()]) {
          expect(await connectionsIn(each)).toMatchObject({
            size: 5,
            max: 5,
            busy: 5,
            waiting: 30,
            state: 'exhausted, 5 leaked',
            owner: expect.stringMatching(/^shop\.Orders\.database\./),
          });
          expect((await ask('triage', each)).rows[0]).toMatchObject({
            severity: 'high',
            finding: expect.stringMatching(finding),
          });
        }
      }),
  );

  test.each(
    POOLS.flatMap((pool, index) =>
      onServers().map((on) => ({ ...on, pool, page: index % 2 ? 'reserve' : 'transact' })),
    ),
  )(
    'a $pool pool whose borrowers wait for a silent backend in $page, in $server on $jdk.name',
    ({ server, jdk, pool, page }) => {
      const start = Date.now();
      return withHungShop(server, jdk, { pool, page, count: 35, hung: 35 }, async (jvm) => {
        const image = await expectOnly(
          jvm,
          'pool-exhausted',
          `has one, and is in ${SOCKET}; 30 threads wait for one`,
          /borrower .*askWarehouse/,
        );
        // A dump has the age of a loan for every other pool.
        if (['hikari', 'dbcp1'].includes(pool)) {
          jvm.jcmd('GC.heap_dump', jvm.path('dump'));
          const { out } = await cli(['triage', jvm.path('dump')]);
          expect(out).toMatch(/^low .* is exhausted[\s\S]*This wait is grave if it lasts/);
        }
        const { loans } = await connectionsIn(image);
        expect(new Set(loans.map(({ role, thread }) => role === 'borrower' && thread)).size).toBe(5);
        for (const { heldMs } of pool === 'dbcp1' ? [] : loans)
          expect(heldMs).toSatisfy((ms) => ms > 2000 && ms < Date.now() - start);
      });
    },
  );

  describe.each(onServers())('$server on $jdk.name', ({ server, jdk }) => {
    test('a silent backend holds some threads', () =>
      withHungShop(server, jdk, { page: 'stock', count: 30, hung: 30 }, (jvm) =>
        expectOnly(jvm, 'stuck-threads', `^30 threads.* are stuck in ${SOCKET}`, /askWarehouse/),
      ));

    test('a silent backend holds them all', () =>
      withHungShop(server, jdk, { page: 'stock', threads: 16, count: 50, hung: 12 }, async (jvm) => {
        const image = await expectOnly(
          jvm,
          'stuck-threads',
          `^(All )?1\\d (workers|threads).* are stuck in ${SOCKET}`,
          /askWarehouse/,
        );
        const [{ size, max, busy }] = (await ask('pools', image)).rows;
        expect([size, max, busy >= 15]).toEqual([16, 16, true]);
      }));

    test('connections that a list keeps are named with it', () =>
      withHungShop(server, jdk, { page: 'export', count: 8, hung: 3 }, (jvm) =>
        expectOnly(
          jvm,
          'pool-exhausted',
          /so they have probably leaked, kept by shop\.Orders\.exports/,
          /shop\.Orders\.exports/,
        ),
      ));

    test('connections that queued tasks have are not leaked', () =>
      withHungShop(server, jdk, { page: 'confirm', count: 8, hung: 3 }, async (jvm) => {
        const image = await sampledSnapshot(jvm);
        expect((await ask('triage', image)).rows).toMatchObject([{ kind: 'pool-exhausted', severity: 'low' }]);
        expect((await connectionsIn(image)).loans.map(({ role }) => role)).toEqual(Array(5).fill('lent'));
      }));

    test('borrowers that each want a second connection', () =>
      withHungShop(server, jdk, { page: 'audit', count: 12, hung: 12 }, (jvm) =>
        expectOnly(jvm, 'pool-exhausted', /12 threads wait for one.* and 5 of those already have one/, /borrower/),
      ));

    test('a regular expression that backtracks', () =>
      withHungShop(server, jdk, { page: 'redeem', count: 3, hung: 3 }, (jvm) =>
        expectOnly(
          jvm,
          'busy-thread',
          /and 2 more are busy .* under shop\.Orders\.redeem.* "\^\(\.\*a\)\{30\}\$" against 61 characters/,
          /redeem/,
        ),
      ));
  });

  test.each(jdksOf(17))(
    "Jetty's sessions are named by their owner, and not by a ThreadLocal that leads to them",
    (jdk) =>
      withServer('Jetty', jdk, { flags: [] }, async (jvm, port) => {
        for (let count = 0; count < 300; count++) await request(port, '/?upload');
        const [{ finding }] = (await ask('triage', await sampledSnapshot(jvm))).rows;
        expect(finding).toMatch(/^org\.eclipse\.jetty\.server\.session\.DefaultSessionCache\._sessions retains/);
        expect(finding).not.toContain('threadLocals');
      }),
  );

  test.each(sample(['Tomcat', 'Jetty', 'ActiveMQ']))('a healthy %s raises nothing above low', async (name) => {
    const results = await findingsOfHealthy(name, jdksOf(HEALTHY[name].major)[0], 4);
    expect(results).toHaveLength(7);
    expect(
      results.flatMap(({ rows, problems }) => [...problems, ...rows.filter(({ severity }) => severity !== 'low')]),
    ).toEqual([]);
  });
});
