import { setTimeout } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { withCase, withCoreOf } from '../support/cases.ts';
import { ask, json } from '../support/cli.ts';
import { jdks, sample } from '../support/jdks.ts';
import { snapshotOfCase } from '../support/triage.ts';

const STALL_FLAGS = ['-XX:+UseSerialGC', '-XX:-UseCountedLoopSafepoints', '-XX:-TieredCompilation', '-Xbatch'];
const stallsIn = async (...images) =>
  (await json('triage', ...images, '--quick')).rows.filter(({ kind }) => kind === 'stall');

/** Takes snapshots until one is of a stall. */
async function stalledImage(jvm, name) {
  for (let count = 0; count < 50; count++) {
    const image = await snapshotOfCase(jvm, name);
    if ((await json('threads', image, '--quick')).summary.stalls.length > 0) return image;
  }
  throw new Error('The JVM never stalled.');
}

describe.each(sample(jdks))('$name', (jdk) => {
  test('one stall that two images show is grave', () =>
    withCase(jdk, STALL_FLAGS, 'SafepointStall', async (jvm) => {
      const images = [await stalledImage(jvm, 'first'), await stalledImage(jvm, 'second')];
      expect(await stallsIn(...images)).toMatchObject([
        { severity: 'high', finding: expect.stringContaining('in both images') },
      ]);
    }));

  test('two stalls with safepoints between them are no finding, unless the second is long', () =>
    withCase(
      jdk,
      [...STALL_FLAGS, '-XX:CompileCommand=dontinline,SafepointStall::spin'],
      'RepeatedStalls',
      async (jvm) => {
        const collectionsIn = async (image) => (await json('info', image)).summary.collections;
        const first = await stalledImage(jvm, 'first');
        let second = first;
        while ((await collectionsIn(second)) <= (await collectionsIn(first))) {
          await setTimeout(200);
          second = await stalledImage(jvm, 'second');
        }
        expect(await stallsIn(first, second)).toEqual([]);
        jvm.child.stdin.write('\n');
        await setTimeout(5000);
        expect(await stallsIn(first, await stalledImage(jvm, 'third'))).toMatchObject([
          { severity: 'medium', finding: expect.stringMatching(/and has for \d+ seconds/) },
        ]);
      },
    ));

  test('a monitor that is held over a wait for a task is a stall only while it is the same wait', () =>
    withCase(jdk, [], 'BriefWaits', async (jvm) => {
      const calm = await snapshotOfCase(jvm, 'calm');
      const first = await snapshotOfCase(await jvm.run('start'), 'first');
      const same = await snapshotOfCase(jvm, 'same');
      const next = await snapshotOfCase(await jvm.run('complete'), 'next');
      const severities = [];
      for (const images of [[first], [calm, first], [first, same], [first, next]])
        severities.push((await stallsIn(...images)).map(({ severity }) => severity).join());
      expect(severities).toEqual(['low', 'low', 'medium', 'low']);
    }));

  test.runIf(jdk.major >= 21)('virtual threads that take turns at a lock have not stalled', () =>
    withCase(jdk, [], 'VirtualTurns', async (jvm) => {
      const first = await snapshotOfCase(jvm, 'first');
      const same = await snapshotOfCase(jvm, 'same');
      const next = await snapshotOfCase(await jvm.run('turn'), 'next');
      const findings = async (...images) => (await ask('triage', ...images)).rows;
      expect(await findings(first, same)).toMatchObject([{ kind: 'stall', severity: 'medium' }]);
      expect(await findings(first, next)).toMatchObject([{ kind: 'stall', severity: 'low' }]);
    }),
  );

  test('a few small loaders of generated code are no leak', () =>
    withCoreOf(jdk, [], 'LoaderLeak 29', async (core) => {
      expect((await ask('triage', core)).rows).toMatchObject([{ kind: 'loader-leak', severity: 'low' }]);
    }));
});
