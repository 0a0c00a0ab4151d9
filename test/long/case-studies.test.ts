import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, test } from 'vitest';
import { withCase, withCrashOf } from '../support/cases.ts';
import { withHang } from '../support/incidents.ts';
import { jdksOf, ROOT } from '../support/jdks.ts';
import { hasShop } from '../support/servers.ts';
import { withHungShop } from '../support/shop.ts';
import { expectTranscript, sampledSnapshot, snapshotOfCase } from '../support/triage.ts';

const SECTIONS = readFileSync(join(ROOT, 'docs/cases.md'), 'utf8').split(/^## /m).slice(1);
const NAMESPACE = process.getuid() === 0 ? '-m' : '-rm';
/** The JVM sees a control group with this limit, which nothing enforces. */
const IN_CONTAINER = [
  'unshare',
  NAMESPACE,
  'sh',
  '-c',
  'mount -t tmpfs none /sys/fs/cgroup && echo 224000000 > /sys/fs/cgroup/memory.max && exec "$@"',
  'sh',
];

const withSnapshot = (flags, command, options) => (jdk, use) =>
  withCase(jdk, flags, command, async (jvm) => use(await snapshotOfCase(jvm, 'app.core')), options);

/** Each gives the path of one of the study's images. */
const INCIDENTS = {
  'A heap leak': (jdk, use) =>
    withCase(jdk, [], 'Ailments leak', async (jvm) => {
      await snapshotOfCase(jvm, 'before.core');
      jvm.child.stdin.write('\n');
      return use(await snapshotOfCase(await jvm.until(/^ready/), 'after.core'));
    }),
  'A native crash': (jdk, use) => withCrashOf(jdk, [], 'DoubleFree', use),
  'A container killed for memory': withSnapshot([], 'DeflaterLeak', { launcher: IN_CONTAINER }),
  'A hang': (jdk, use) =>
    withHang(
      jdk,
      [],
      'ClassInitDeadlock',
      ({ deadlocks }) => deadlocks.length === 1,
      async ({ jvm }) => use(await snapshotOfCase(jvm, 'app.core')),
    ),
  'An exhausted pool': (jdk, use) =>
    withHungShop('Jetty', jdk, { page: 'report', count: 35, hung: 30 }, async (jvm) =>
      use(await sampledSnapshot(jvm, 'app.core')),
    ),
  'A CPU loop': (jdk, use) =>
    withCase(jdk, ['--add-opens=java.base/java.util=ALL-UNNAMED'], 'MapSpin', async (jvm) =>
      use(await sampledSnapshot(jvm, 'app.core')),
    ),
  'Long young pauses': withSnapshot(['-XX:+UseParallelGC'], 'Ailments cards'),
};

describe.each(jdksOf(21))('on $name', (jdk) => {
  for (const section of SECTIONS) {
    const [title] = section.split('\n');
    const canRun = !title.includes('container') || spawnSync('unshare', [NAMESPACE, 'true']).status === 0;
    test.runIf(canRun && (hasShop || !title.includes('pool')))(title, () =>
      INCIDENTS[title](jdk, (image) => expectTranscript(section, dirname(image))),
    );
  }
});
