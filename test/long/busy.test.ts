import { setTimeout } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { checkBusyImage } from '../support/busy.ts';
import { withCase } from '../support/cases.ts';
import { json } from '../support/cli.ts';
import { collectorCases, jdksOf, RECENT, sample } from '../support/jdks.ts';

test.each(sample(collectorCases(['Serial', 'Parallel', 'G1', 'Shenandoah', 'generational ZGC'], jdksOf(21))))(
  'a busy JVM gives no violation and loses no stack: $title',
  ({ jdk, flags }) =>
    withCase(jdk, flags, 'Busy', async (jvm) => {
      const image = jvm.path('image');
      await json('snapshot', jvm.pid, '-o', image);
      jvm.child.kill('SIGKILL');
      expect((await checkBusyImage(image)).faults).toEqual([]);
    }),
);

test.each(sample(collectorCases(['Shenandoah', 'generational ZGC'], jdksOf(...RECENT))))(
  'stale words in stack chunks are no bad references: $title',
  ({ jdk, flags }) =>
    withCase(jdk, [...flags, '-Xmx200m'], 'StaleVirtualFrames', async (jvm) => {
      const image = jvm.path('image');
      for (let round = 0; round < 3; round++) {
        await setTimeout(1000);
        await json('snapshot', jvm.pid, '-o', image, '--force');
        const { problems } = await json('histo', image, '--live');
        expect(problems.filter(({ kind }) => kind !== 'in-collection')).toEqual([]);
      }
    }),
);
