import { describe, expect, test } from 'vitest';
import { JEMALLOC, withCase, withCrashOf } from '../support/cases.ts';
import { ask, cli } from '../support/cli.ts';
import { jdksOf, sample } from '../support/jdks.ts';
import { expectCause, sampledSnapshot } from '../support/triage.ts';

const SOCKET = String.raw`reading from a socket to 127\.0\.0\.1:\d+`;
const PIPE = String.raw`StuckLog\.append, writing to pipe:\[\d+\], in java\.io\.FileOutputStream\.writeBytes`;
const FEW_FILES = { launcher: ['/usr/bin/prlimit', '--nofile=1024'] };
const YOUNG = ['-Xms256m', '-Xmx256m', '-Xmn200m'];

/** Each has its command, the kind and text of its one finding above low, what that finding's command shows, and how to start it. */
const OUTAGES = [
  [
    'Backlog',
    'stuck-threads',
    String.raw`^Both workers of Backlog\.watchers are stuck in Backlog\.poll, ${SOCKET} with no timeout; 329,998 tasks made in Backlog\.tick wait in its unbounded queue, which retains`,
    /at Backlog\.poll.*\n.*Backlog\$App/,
  ],
  [
    'Deflaters',
    'native-memory',
    /^2,000 java\.util\.zip\.Deflater objects were never ended, and keep about 5\d\d\.\d MiB.*2,000 of them are unreachable.* Deflaters\.compress/,
    /allocator: +jemalloc/,
    YOUNG,
    JEMALLOC,
  ],
  [
    'Deflaters',
    'native-memory',
    /belongs to java\.util\.zip\.Deflater objects, of which 2,000 are unreachable.* Deflaters\.compress/,
    /Deflater/,
    YOUNG,
  ],
  [
    'FdLeak',
    'descriptor-leak',
    /^1,02\d descriptors are open, of at most 1,024; [\d,]+ are sockets to .* no live Java object has them.* opened in FdLeak\.reconnect/,
    /FdLeak\.session\.channel/,
    [],
    FEW_FILES,
  ],
  [
    'Humongous',
    'humongous-waste',
    /^6\d humongous objects, mostly byte\[\] in Humongous\.store, each take whole regions of 1\.0 MiB.* 6\d\.\d MiB, 4\d% of the heap, is wasted/,
    /Humongous\.store/,
    ['-XX:+UseG1GC'],
  ],
  [
    'MapSpin',
    'busy-thread',
    /^"scanner-1" is spinning in java\.util\.HashMap\.getNode, under MapSpin\.scan, on \d+% of a core; .* MapSpin\.seen form a cycle/,
    /at MapSpin\.scan/,
    ['-XX:+IgnoreUnrecognizedVMOptions', '--add-opens=java.base/java.util=ALL-UNNAMED'],
  ],
  [
    'PoolLeak',
    'stuck-threads',
    /^All 40 workers .* in PoolLeak\$Pool\.borrow, under PoolLeak\.report.* no thread has any of the 10 PoolLeak\$Conn objects in PoolLeak\.pool\.all/,
    /at PoolLeak\.report/,
  ],
  [
    'ProxyClasses',
    'metaspace-limit',
    /ProxyClasses\.loader, has [\d,]+ classes, .* named Service\$proxy\*; .* ProxyClasses\.newProxy/,
    /RulesLoader/,
    ['-XX:MaxMetaspaceSize=24m'],
  ],
  [
    'SlowFinalizer',
    'finalizer-backlog',
    String.raw`^(79|80),\d+ objects .* keep [78]\d\.\d MiB.* SlowFinalizer\$Statement\.finalize, waiting for a monitor held by "batch", which is in SlowFinalizer\.query, ${SOCKET}`,
    /"batch"/,
  ],
  [
    'Starved',
    'deadlock',
    /^All 4 workers of Starved\.pool are deadlocked: each waits in Starved\.order for a future whose task is in that pool's own queue/,
    /Found 1 deadlock/,
  ],
  [
    'Starved monitor',
    'deadlock',
    /^All 4 workers of Starved\.pool are deadlocked: "pool-1-thread-\d" waits .* the other 3 wait/,
    /waiting to lock monitor/,
  ],
  [
    'StuckLog',
    'stuck-threads',
    String.raw`^29 threads.* a lock held by "http-exec-\d+", which is in ${PIPE}`,
    /29 threads have this stack/,
  ],
  [
    'StuckLog async',
    'stuck-threads',
    String.raw`^30 threads.* full queue StuckLog\.events, probably drained by "log-worker", which is in ${PIPE}`,
    /probably for "log-worker"/,
  ],
  [
    'TempBuffers',
    'direct-buffers',
    /sun\.nio\.ch\.Util buffer caches keep (10|12) direct buffers with (60|72)\.0 MiB.*maxCachedBufferSize/,
    /bufferCache/,
    ['-XX:MaxDirectMemorySize=64m'],
  ],
  [
    'ThreadLeak',
    'thread-leak',
    /^300 idle pools were never shut down, and have 900 of .* ThreadLeak\.bulk/,
    /only its own threads/,
    ['-Xss256k'],
  ],
  [
    'Waits backend',
    'stuck-threads',
    String.raw`^12 threads.* in Waits\.fetch, ${SOCKET} with a timeout of 300\.0 s`,
    /at Waits\.fetch/,
  ],
  [
    'Waits permits',
    'stuck-threads',
    String.raw`^12 threads.* Waits\.limited, waiting for a permit of Waits\.permits, probably released by 2 threads .*${SOCKET}`,
    /Waits for the semaphore/,
  ],
  [
    'Waits running',
    'stuck-threads',
    String.raw`^12 threads.* a future, completed by "pool-2-thread-1", which is in Waits\.fetch, ${SOCKET}`,
    /and so for "pool-2-thread-1"/,
  ],
  [
    'Waits latch',
    'stuck-threads',
    /^All 4 workers of Waits\.pool are stuck in Waits\.fanOut, waiting for a latch that probably depends on a task in that pool's own queue/,
    /Waits\.fanOut/,
  ],
  [
    'Waits timed',
    'stuck-threads',
    /^All 4 workers of Waits\.pool are stuck .* a future that depends on a task in that pool's own queue/,
    /still queued/,
  ],
  [
    'Waits any',
    'stuck-threads',
    /^All 4 workers of Waits\.pool are stuck .* probably depends on a task in that pool's own queue/,
    /still queued/,
  ],
  [
    'Waits lost-permits',
    'stuck-threads',
    /^12 threads.* a permit of Waits\.permits, to be released by no known thread/,
    /Semaphore/,
  ],
  ['Waits stages', 'deadlock', /^All 4 workers of Waits\.pool are deadlocked/, /Found 1 deadlock/],
  [
    'Waits two-pools',
    'deadlock',
    /^2 threads are deadlocked: .* waits for a task left to "pool-\d-thread-\d", which waits for a task/,
    /Found 1 deadlock/,
  ],
  ['Waits spin', 'busy-thread', /^"spinner-1" is busy in Waits\.spin, on \d+% of a core/, /at Waits\.spin/],
  [
    'Waits regex',
    'busy-thread',
    /^"pool-1-thread-1" is busy in java\.util\.regex\..* under Waits\.validate.* "\^\(\.\*a\)\{30\}\$" against 61 characters/,
    /at Waits\.validate/,
  ],
];

const aboveLow = (rows) => rows.filter(({ severity }) => severity !== 'low');

test.each(
  OUTAGES.flatMap(([command, kind, finding, shown, flags = [], options]) =>
    sample(jdksOf(8, 11, 17, 21, 25, 27)).map((jdk) => ({ jdk, command, kind, finding, shown, flags, options })),
  ),
)('$command is one finding of the kind $kind, on $jdk.name', ({ jdk, command, kind, finding, shown, flags, options }) =>
  withCase(
    jdk,
    flags,
    command,
    async (jvm) => {
      const rows = await expectCause(await sampledSnapshot(jvm), kind, new RegExp(finding), shown);
      expect(aboveLow(rows).slice(1)).toEqual([]);
    },
    options,
  ),
);

test.each(
  ['moving', 'computing', 'throttled', 'consumers', 'permit-consumers', 'clients', 'stream'].flatMap((mode) =>
    sample(jdksOf(8, 11, 17, 21, 25, 27)).map((jdk) => ({ jdk, mode })),
  ),
)('$mode is healthy, alone and in a pair, on $jdk.name', ({ jdk, mode }) =>
  withCase(jdk, [], `Waits ${mode}`, async (jvm) => {
    const images = [await sampledSnapshot(jvm, 'before'), await sampledSnapshot(jvm, 'after')];
    for (const some of [images.slice(1), images, [await jvm.abort()]])
      expect(aboveLow((await ask('triage', ...some)).rows)).toEqual([]);
  }),
);

describe.each(sample(jdksOf(21, 22, 24, 25, 27)))('virtual threads on $name', (jdk) => {
  const TWO_CARRIERS = ['-Djdk.virtualThreadScheduler.parallelism=2'];

  test('many at one socket are stuck', () =>
    withCase(jdk, TWO_CARRIERS, 'PinnedVirtual parked', async (jvm) => {
      const finding = new RegExp(String.raw`^30 virtual threads.* are stuck in PinnedVirtual\.fetch, ${SOCKET}`);
      await expectCause(await sampledSnapshot(jvm), 'stuck-threads', finding, /30 threads have this stack/);
    }));

  test('carriers that are all pinned are named', () =>
    withCase(jdk, TWO_CARRIERS, 'PinnedVirtual pinned', async (jvm) => {
      const image = await sampledSnapshot(jvm);
      const finding =
        /^Both workers of the virtual threads' scheduler are pinned by virtual threads that are stuck in PinnedVirtual\.fetch/;
      await expectCause(image, 'stuck-threads', finding, /<clinit>/);
      // The JDK's pollers are virtual threads too.
      const queued = expect.toSatisfy((count) => count >= 30 && count < 40);
      expect((await ask('pools', image)).rows[0]).toMatchObject({ busy: 2, queued, state: 'saturated, 2 pinned' });
    }));
});

describe.each(sample(jdksOf(8, 11, 17, 25)))('on $name', (jdk) => {
  const firstOf = async (...images) => (await ask('triage', ...images)).rows[0];

  test.each([
    [
      'Backlog',
      [],
      'stuck-threads',
      /Backlog\.watchers are held up in Backlog\.poll, reading from a socket.* cannot show whether that lasts/,
    ],
    ['Starved', [], 'deadlock', /Starved\.pool/],
    ['PoolLeak', [], 'stuck-threads', /by no known thread; no thread has any of the 10/],
    [
      'StuckLog async',
      [],
      'stuck-threads',
      /"log-worker", which is in StuckLog\.append, writing to descriptor \d+, a pipe/,
    ],
    ['Humongous', ['-XX:+UseG1GC'], 'humongous-waste', /Humongous\.store.* 6\d\.\d MiB, 4\d% of the heap, is wasted/],
  ])('a core and a heap dump name %s', (command, flags, kind, finding) =>
    withCase(jdk, flags, command, async (jvm) => {
      jvm.jcmd('GC.heap_dump', jvm.path('dump'));
      for (const image of [jvm.path('dump'), await jvm.abort()])
        expect(await firstOf(image)).toMatchObject({
          kind,
          severity: expect.not.stringMatching('low'),
          finding: expect.stringMatching(finding),
        });
    }),
  );

  test('a core names the exception for descriptors, and says what it lacks', () =>
    withCase(
      jdk,
      [],
      'FdLeak',
      async (jvm) => {
        const { rows, summary } = await ask('triage', await jvm.abort());
        expect(rows[0].finding).toMatch(
          /"Too many open files", thrown in FdLeak\.reconnect; a live object has descriptor 1,02\d/,
        );
        expect(summary.notChecked['the open descriptors']).toMatch(/only a snapshot/);
      },
      FEW_FILES,
    ));

  test('a SIGBUS names the mapped file and the caller, and blames no library', () =>
    withCrashOf(jdk, [], 'Truncated', async (core) => {
      const [{ finding }] = await expectCause(
        core,
        'crash',
        /mapped file \S+\/segment\.dat, .* truncated.* Truncated\.checksum\.$/,
        /mappedFile: .*segment\.dat/,
      );
      expect(finding).not.toContain('at fault');
    }));

  test('an OutOfMemoryError that ends the JVM comes with its cause', () =>
    withCrashOf(jdk, ['-XX:+CrashOnOutOfMemoryError', '-XX:+UseSerialGC'], 'Backlog 900000', async (core) => {
      const { rows } = await ask('triage', core);
      expect(aboveLow(rows)).toMatchObject([{ kind: 'crash', evidence: { because: { type: 'stuck-threads' } } }]);
      expect(rows[0].finding).toMatch(
        /OutOfMemoryError.*\. Both workers of Backlog\.watchers .* made in Backlog\.tick/,
      );
    }));

  test.each([
    ['backend', 'high', /nothing has moved since the earlier image/],
    ['spin', 'medium', /^"spinner-1" is spinning in Waits\.spin.* in the earlier image/],
  ])('a second image makes %s sure', (mode, severity, finding) =>
    withCase(jdk, [], `Waits ${mode}`, async (jvm) => {
      const images = [await sampledSnapshot(jvm, 'before'), await sampledSnapshot(jvm, 'after')];
      expect(await firstOf(...images)).toMatchObject({ severity, finding: expect.stringMatching(finding) });
    }),
  );

  test.each(['try-lock', 'timer'])('the cycle of %s will end, and is no deadlock', (mode) =>
    withCase(jdk, [], `Waits ${mode}`, async (jvm) => {
      const { rows, summary } = await ask('threads', await jvm.abort(), '--blocked');
      expect([rows.some(({ waitsFor }) => waitsFor?.kind === 'future'), summary.deadlocks]).toEqual([true, []]);
    }),
  );

  test('descriptors that grow are named with their holder', () =>
    withCase(jdk, [], 'Waits files', async (jvm) => {
      const before = await sampledSnapshot(jvm, 'before');
      jvm.child.stdin.write('\n');
      const after = await sampledSnapshot(await jvm.until(/^ready/), 'after');
      const finding =
        /600 are files like \/proc\/\*\/status, 600 more than .* held by Waits\.kept; .* opened in Waits\.open/;
      await expectCause([before, after], 'descriptor-leak', finding, /600 +file .*Waits\.kept/);
      expect((await ask('files', after, 'status', '--holders')).rows[0].holder).toBe('Waits.kept');
    }));

  test('"No thread waits for another" is said only where that is so', async () => {
    const blockedIn = (mode) =>
      withCase(jdk, [], `Waits ${mode}`, async (jvm) => (await cli(['threads', await jvm.abort(), '--blocked'])).out);
    expect(await blockedIn('none')).toContain('No thread waits for another.');
    expect(await blockedIn('consumers')).toContain('20 threads wait for work or for a signal');
  });
});
