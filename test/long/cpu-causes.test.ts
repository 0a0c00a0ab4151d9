import { describe, expect, test } from 'vitest';
import { withCase } from '../support/cases.ts';
import { cli } from '../support/cli.ts';
import { canMakeGroups, withGroup } from '../support/control-groups.ts';
import { jdksOf } from '../support/jdks.ts';
import { findingsIn } from '../support/triage.ts';

describe.each(jdksOf(21))('on $name', (jdk) => {
  /** The other tests would take much of its core. */
  const FAVOURED = { launcher: ['/usr/bin/nice', '-n', '-15'] };
  const RECOMPILING = [
    '-XX:-TieredCompilation',
    '-XX:CompileCommand=compileonly,Waits::checksum',
    '-XX:RepeatCompilation=1000000',
  ];

  test.runIf(process.getuid() === 0).each([
    ['thrash', ['-XX:+UseSerialGC'], 'busy-collector', /^The collector used \d+% of a core/, /heap After GC/i],
    [
      'compile',
      RECOMPILING,
      'busy-compiler',
      /^The JIT compilers used \d+% of a core.* Waits::checksum/,
      /nmethod \d+/,
    ],
  ])('the CPU of %s is no spinning thread', (mode, flags, kind, finding, evidence) =>
    withCase(
      jdk,
      flags,
      `Waits ${mode}`,
      async (jvm) => {
        const rows = await findingsIn(jvm);
        expect([rows[kind]?.finding, rows['busy-thread']]).toEqual([expect.stringMatching(finding), undefined]);
        expect((await cli(['triage', jvm.path('image'), '--format', 'markdown'])).out).toMatch(evidence);
      },
      FAVOURED,
    ),
  );

  test.runIf(canMakeGroups)('a thread that spins under a quota is told with the throttling', () =>
    withGroup({ 'cpu.cfs_quota_us': 40_000 }, (group) =>
      withCase(
        jdk,
        [],
        'Waits spin',
        async (jvm) =>
          expect((await findingsIn(jvm))['busy-thread'].finding).toMatch(
            /Waits\.spin, on \d\d?% of a core; the container's quota held/,
          ),
        group,
      ),
    ),
  );
});
