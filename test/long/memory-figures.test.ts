import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { withCase, withCrashOf } from '../support/cases.ts';
import { ask, json, rowsBy } from '../support/cli.ts';
import { JEMALLOC, residentOnce } from '../support/footprint.ts';
import { collectorCases, jdks, jdksOf, sample } from '../support/jdks.ts';
import { withJvm } from '../support/jvm.ts';

const MIB = 1 << 20;
const heapIn = async (image) => rowsBy((await ask('footprint', image)).rows, 'category')['java-heap'];

describe.each(sample(jdks))('$name', (jdk) => {
  test.each([
    ["glibc's fenceposts are no damage", 'ForeignBreak'],
    ['an allocator that is loaded late does not replace malloc', `ForeignBreak ${JEMALLOC}`],
  ])('%s', (_, command) =>
    withCase(
      jdk,
      [],
      command,
      async (jvm) => {
        await ask('snapshot', jvm.pid, '-o', jvm.path('snapshot'));
        for (const image of [jvm.path('snapshot'), await jvm.restingCore()]) {
          expect((await ask('footprint', image)).summary.allocator).toBe('glibc');
          const { size, count } = (await ask('footprint', image, '--by', 'malloc')).rows[0];
          // A free chunk that is a little larger is not split.
          expect([size, Math.round(count / 100)]).toEqual([1008, 300]);
        }
      },
      // jemalloc needs more of the room for thread-local variables than a late library gets by default.
      { launcher: ['/usr/bin/env', 'MALLOC_ARENA_MAX=1', 'GLIBC_TUNABLES=glibc.rtld.optional_static_tls=8192'] },
    ),
  );
});

test.each(sample(collectorCases(['ZGC'])))('the three views of a heap count once: $title', ({ jdk, flags }) =>
  // 11 keeps these arrays in pages of 32 MB, and holds one such page in reserve.
  withJvm(jdk, [...flags, '-Xms256m', '-Xmx256m'], async (jvm) => {
    await jvm.run('ballast 40', 'gc', 'gc');
    await ask('snapshot', jvm.pid, '-o', jvm.path('snapshot'));
    for (const image of [jvm.path('snapshot'), await jvm.core()]) {
      const { committed, resident } = await heapIn(image);
      // 11 maps its pages as it needs them.
      expect(committed).toBe(jdk.major === 11 ? Math.min(committed, 256 * MIB) : 256 * MIB);
      expect(resident).toBeGreaterThan(40 * MIB);
      expect(resident).toBeLessThanOrEqual(committed);
    }
  }),
);

test.each([...collectorCases(['ZGC', 'generational ZGC', 'G1'], jdksOf(21)), ...sample(collectorCases())])(
  "a snapshot's resident size is the kernel's, though the heap has untouched pages in use: $title",
  ({ jdk, flags }) =>
    withJvm(jdk, flags, async (jvm) => {
      await jvm.run('populate', 'threads', 'gc');
      const before = residentOnce(jvm.pid);
      await ask('snapshot', jvm.pid, '-o', jvm.path('snapshot'));
      const after = residentOnce(jvm.pid);
      const { resident } = (await ask('footprint', jvm.path('snapshot'))).summary;
      // A JVM at rest still takes and gives back a few pages.
      expect(resident).toBeGreaterThan(Math.min(before, after) - MIB / 4);
      expect(resident).toBeLessThan(Math.max(before, after) + MIB / 4);
    }),
);

test.each(sample(collectorCases(['Serial', 'G1', 'Shenandoah', 'ZGC', 'generational ZGC'])))(
  'a heap full of zeros is resident, and its crash is one finding: $title',
  ({ jdk, flags }) =>
    withCrashOf(jdk, [...flags, '-XX:+CrashOnOutOfMemoryError'], 'ZeroedHeap', async (core, jvm) => {
      expect(readFileSync(jvm.path(`hs_err_pid${jvm.pid}.log`), 'utf8')).toContain('OutOfMemory encountered');
      const { rows, summary } = await json('histo', core);
      expect(rows[0].bytes).toBeGreaterThan(80 * MIB);
      const heap = rowsBy((await json('footprint', core)).rows, 'category')['java-heap'];
      expect(heap.resident).toBeGreaterThanOrEqual(summary.bytes);
      // How long its pauses were depends on the machine.
      const kinds = (await json('triage', core)).rows
        .map(({ kind }) => kind)
        .filter((kind) => !/pauses|time/.test(kind));
      expect(kinds).toEqual(['crash', 'heap-holder', 'heap-limit']);
    }),
);
