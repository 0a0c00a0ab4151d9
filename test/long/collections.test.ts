import * as fs from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { LiveProcess } from '../../agent/capture/process/live-process.ts';
import { heapOf } from '../../agent/hotspot/gc/heap.ts';
import { attach } from '../../agent/hotspot/runtime/attach.ts';
import { Image } from '../../agent/process/image.ts';
import { withCase } from '../support/cases.ts';
import { cli, json, rowsBy } from '../support/cli.ts';
import { withDamage, wordBytes } from '../support/damage.ts';
import { collectorCases, jdksOf, RECENT, sample } from '../support/jdks.ts';

const ITEM = 'DuringFullGc$Item';
const ITEMS = 2_000_000;
const FLAGS = ['-Xms200m', '-Xmx200m'];
/** A word on the stack can hold an item that is about to be stored, or that was just replaced. */
const ON_THE_STACK = 3;
/** In a pause all stacks are conservative, and in this heap any stale word may be the address of a dead item. */
const STALE_WORDS = 32;
/** Each of Parallel's workers can have one region of 512 KiB halfway moved. */
const IN_TWO_REGIONS = (2 << 19) / 24;
/** The node that a worker is copying may be missed with the rest of its chain, as the answer says. */
const IN_TWO_CHAINS = 2 * 200;
const STAGES = { marking: /phase 1|marking/i, adjusting: /phase 3|adjust/i, moving: /phase 4|compaction phase/i };

/** What a stopped JVM's collector is doing, read from the process itself, which is far quicker than a snapshot. */
function collectionOf(jvm) {
  const target = new LiveProcess(jvm.pid);
  const vm = attach(new Image(target.asCore(target.mappings(), target.untracedThreads()), fs, {}));
  const { collecting = '' } = heapOf(vm);
  vm.close();
  target.close();
  return collecting;
}

/** Stops the JVM again and again until it is in a full collection's phase of this kind, and gives a snapshot of that. */
async function snapshotDuring(jvm, phase) {
  for (let attempt = 0; attempt < 300; attempt++) {
    await setTimeout(3 + ((attempt * 37) % 90));
    jvm.child.kill('SIGSTOP');
    await jvm.untilStopped();
    if (phase.test(collectionOf(jvm))) {
      await json('snapshot', jvm.pid, '-o', jvm.path('image'), '--force');
      return jvm.path('image');
    }
    jvm.child.kill('SIGCONT');
  }
  throw new Error(`No full collection was met at ${phase}.`);
}

const CASES = [
  ...collectorCases(['Serial', 'Parallel', 'G1'], jdksOf(8, 17, ...RECENT)),
  ...collectorCases(['CMS', 'G1'], jdksOf(11)),
  ...collectorCases(['G1'], jdksOf(...RECENT)).map((each) => ({
    ...each,
    flags: [...each.flags, '-XX:+UseCompactObjectHeaders'],
    title: 'G1 with compact headers',
  })),
];

test.each(sample(CASES))(
  'each live object is counted once in each stage of a full collection: $title',
  { timeout: 400_000 },
  ({ jdk, flags, collector }) =>
    withCase(jdk, [...flags, ...FLAGS, '-XX:ParallelGCThreads=2'], 'DuringFullGc', async (jvm) => {
      for (const [stage, phase] of Object.entries(STAGES)) {
        // Through 22, Parallel adjusts only the roots beforehand, which is over too soon to be met.
        if (collector === 'Parallel' && jdk.major < 23 && stage === 'adjusting') continue;
        const image = await snapshotDuring(jvm, phase);
        const slack = collector === 'Parallel' && stage === 'moving' ? IN_TWO_REGIONS : ON_THE_STACK;
        const { out } = await cli(['batch', image, '--json'], 'histo\nhisto --live\nverify');
        const [all, live, verified] = out.trim().split('\n').map(JSON.parse);
        for (const { rows, problems } of [all, live]) {
          const { instances } = rowsBy(rows, 'class')[ITEM];
          expect(instances, stage).toBeGreaterThanOrEqual(ITEMS - slack);
          expect(instances, stage).toBeLessThanOrEqual(ITEMS + slack + STALE_WORDS);
          expect([...new Set(problems.map(({ kind }) => kind))], stage).toEqual(['in-collection']);
        }
        expect(verified.summary, stage).toMatchObject({ violations: 0, symbols: expect.any(Number) });
        expect(verified.summary.objects).toBeGreaterThan(ITEMS - slack);
        jvm.child.kill('SIGCONT');
      }
    }),
);

test.each(sample(collectorCases(['Serial', 'Parallel', 'CMS', 'G1'], jdksOf(8, 17, ...RECENT))))(
  'a young collection is followed, and a bad reference is still found: $title',
  { timeout: 400_000 },
  ({ jdk, flags }) =>
    withCase(
      jdk,
      [...flags, '-Xms256m', '-Xmx256m', '-Xmn96m', '-XX:MaxTenuringThreshold=15', '-XX:ParallelGCThreads=2'],
      'DuringYoungGc',
      async (jvm) => {
        const image = await snapshotDuring(jvm, /pause$/);
        const { rows, problems } = await json('histo', image, '--live');
        expect(problems.map(({ kind }) => kind)).toEqual(['in-collection']);
        expect(Math.abs(rowsBy(rows, 'class').DuringYoungGc$Node.instances - 200_000)).toBeLessThanOrEqual(
          IN_TWO_CHAINS,
        );
        expect(await json('verify', image)).toMatchObject({ status: 3, summary: { violations: 0 } });
        const { old } = rowsBy((await json('statics', image, 'DuringYoungGc')).rows, 'field');
        const [{ slot }] = (await json('object', image, old.address)).rows;
        const wild = wordBytes(Number(old.address) + 8).subarray(0, 4);
        expect(await withDamage(image, slot, wild, () => json('verify', image))).toMatchObject({
          status: 1,
          rows: expect.arrayContaining([
            expect.objectContaining({ kind: 'bad-reference', severity: 'violation', object: old.address }),
          ]),
        });
      },
    ),
);
