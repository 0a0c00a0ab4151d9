import { describe, expect, test } from 'vitest';
import { JEMALLOC, withCase } from '../support/cases.ts';
import { ask, rowsBy } from '../support/cli.ts';
import { jdksOf } from '../support/jdks.ts';
import { findingsIn, sampledSnapshot } from '../support/triage.ts';

describe.each(jdksOf(21))('on $name', (jdk) => {
  test.each([
    ['threads', 'out-of-memory', /^The JVM has run out of threads: .* thrown in Waits\.main/],
    ['thread-local', 'heap-holder', /^thread "main"\.threadLocals\[Waits\$Tracer\.spans\] retains 40\.0 MiB/],
    ['thread-locals', 'heap-holder', /under thread "worker-\*"\.threadLocals\[Waits\$Tracer\.spans\]/],
  ])('the cause of %s is named', (mode, kind, finding) =>
    withCase(jdk, ['-XX:+UseSerialGC'], `Waits ${mode}`, async (jvm) =>
      expect((await findingsIn(jvm))[kind]?.finding).toMatch(finding),
    ),
  );
});

test.each(jdksOf(21))("dead owners of jemalloc's memory, and a library's own thread that spins, on $name", (jdk) =>
  withCase(
    jdk,
    [],
    'NativeOwners',
    async (jvm) => {
      const rows = rowsBy((await ask('triage', await sampledSnapshot(jvm))).rows, 'kind');
      expect(rows['native-memory'].finding).toMatch(
        /1,000 NativeOwners\$Picture objects point into those, and 1,000 of them are unreachable.* NativeOwners\.load/,
      );
      expect(rows['busy-thread'].finding).toMatch(
        /^"native thread \d+" is busy in poll_for_ever in libNativeOwners\.so/,
      );
    },
    JEMALLOC,
  ),
);

test.each(jdksOf(17))('a map of ThreadLocals that no thread holds is live, on $name', (jdk) =>
  withCase(jdk, ['--add-opens=java.base/java.lang=ALL-UNNAMED'], 'Waits borrowed-map', async (jvm) => {
    expect((await ask('triage', await jvm.abort())).rows[0].finding).toMatch(/Waits\.kept.* retains 40\.0 MiB/);
  }),
);
