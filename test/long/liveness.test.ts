import { expect, test } from 'vitest';
import { ask, json, rowsBy, workloadStatics } from '../support/cli.ts';
import { headerOf, withDamage } from '../support/damage.ts';
import { collectorCases, jdksOf, RECENT, sample } from '../support/jdks.ts';
import { withJvm } from '../support/jvm.ts';
import { histogramOf, workloadOnly } from '../support/oracles.ts';

const instanceOf = async (core, name) => (await ask('objects', core, '--class', name)).rows[0].address;

test.each(sample(collectorCases()))('live counts equal those of jcmd: $title', ({ jdk, flags, collector }) =>
  withJvm(jdk, flags, async (jvm) => {
    // The last of these steps makes more garbage than Epsilon has room for.
    await jvm.run('populate', 'leak 1000', 'weak', ...(collector === 'Epsilon' ? [] : ['unloadable']), 'gc');
    const expected = workloadOnly(histogramOf(jvm.jcmd('GC.class_histogram')));
    // Epsilon clears no reference.
    if (/Epsilon/.test(collector)) expected.Workload$OnlyWeak = [1, jdk.major < 27 ? 16 : 8];
    expect(expected).toMatchObject({ Workload$OnlyLocal: [1, expect.any(Number)] });
    expect(workloadOnly(histogramOf((await ask('histo', await jvm.core(), '--live')).rows))).toEqual(expected);
  }),
);

test.each(sample(collectorCases(['Serial'], jdksOf(8, ...RECENT))))(
  'paths, referrers and dominators: $title',
  ({ jdk, flags }) =>
    withJvm(jdk, flags, async (jvm) => {
      await jvm.run('populate', 'unloadable');
      await ask('snapshot', jvm.pid, '-o', jvm.path('before'));
      const core = await (await jvm.run('leak 1000', 'weak', 'drop')).core();
      const statics = await workloadStatics(core);

      const leak = (await ask('object', core, statics.leaks.address)).rows.find(({ field }) => field === '[7]').address;
      expect((await ask('why', core, leak)).rows).toMatchObject([
        { via: 'class Workload', class: 'java.lang.Class', rootKind: 'class' },
        { via: 'static Workload.leaks', class: 'java.util.ArrayList' },
        { via: 'elementData' },
        { via: '[7]', address: leak },
      ]);
      expect((await ask('why', core, await instanceOf(core, 'Workload$OnlyLocal'))).rows).toMatchObject([
        { via: expect.stringMatching(/^stack of thread "main", frame Workload.main:\d+, variable local2$/) },
      ]);

      const weak = await instanceOf(core, 'Workload$OnlyWeak');
      expect(await json('why', core, weak)).toMatchObject({ status: 1, summary: { live: false, strength: 'weak' } });
      expect((await ask('referrers', core, weak)).rows).toMatchObject([{ kind: 'weak reference', via: 'referent' }]);
      expect((await ask('referrers', core, statics.sample.address)).rows).toContainEqual(
        expect.objectContaining({ via: 'static Workload.sample' }),
      );

      expect((await ask('why', core, '--class', 'Workload$Node')).rows).toMatchObject([
        { via: 'class Workload', instances: 10_000 },
        { via: 'static Workload.chain', objects: 1 },
        { via: 'next', instances: 9999, repeats: true },
      ]);

      const sizes = rowsBy((await ask('histo', core)).rows, 'class');
      const [top] = (await ask('retained', core)).rows;
      expect(top.via).toBe('class Workload');
      expect(rowsBy((await ask('retained', core, top.address)).rows, 'via')['static Workload.chain'].retained).toBe(
        sizes.Workload$Node.bytes,
      );
      const byClass = rowsBy((await ask('retained', core, '--by-class')).rows, 'class');
      expect(byClass.Workload$Node.retained).toBe(sizes.Workload$Node.bytes);
      expect(byClass.Workload$Leak.retained).toBe(sizes.Workload$Leak.bytes + 1000 * (jdk.major < 27 ? 120 : 112));

      const grown = rowsBy((await ask('diff', jvm.path('before'), core, '--live', '--only', 'classes')).rows, 'name');
      expect(grown).toMatchObject({ Workload$Leak: { delta: 1000 }, Workload$Unloadable: { delta: -2000 } });
      expect(grown.Workload$OnlyWeak.delta).toBe(jdk.major === 8 ? 2 : 1);
    }),
);

test.each(jdksOf(21))('a list of five million nodes overflows no stack', (jdk) =>
  withJvm(jdk, ['-XX:+UseSerialGC', '-Xms400m', '-Xmx400m'], async (jvm) => {
    const core = await (await jvm.run('chain 5000000')).core();
    const { chain } = await workloadStatics(core);
    expect((await ask('retained', core, chain.address)).summary).toMatchObject({
      retained: 5_000_000 * 24,
      children: 1,
    });
    expect((await ask('why', core, '--class', 'Workload$Node')).rows).toHaveLength(3);
  }),
);

test.each(sample([...collectorCases(['ZGC'], jdksOf(11)), ...collectorCases(['Shenandoah'], jdksOf(...RECENT))]))(
  'a dangling reference is stale if only a stack word leads to it, and otherwise damage: $title',
  ({ jdk, flags }) =>
    withJvm(jdk, [...flags, '-Xint'], async (jvm) => {
      // Each word on the stack of a thread that is running is a guess.
      const core = await (await jvm.run('operand')).core();
      const fieldsOf = async (address) => rowsBy((await ask('object', core, address)).rows, 'field');
      const withTextFreed = async (string, check) =>
        withDamage(
          core,
          Number((await fieldsOf(string)).value.address) + headerOf(core).klassOffset,
          Buffer.alloc(4),
          check,
        );
      const stale = { stale: true, value: expect.stringMatching(/^<stale/) };
      const local = await instanceOf(core, 'Workload$OnlyOperand');
      const { text, list } = await fieldsOf(local);
      expect([text.value, text.stale]).toEqual(['old', undefined]);
      await withTextFreed(text.address, async () => {
        expect((await ask('why', core, text.address)).rows.at(-1)).toMatchObject(stale);
        expect(rowsBy((await ask('retained', core, local)).rows, 'address')[text.address]).toMatchObject(stale);
        expect(await ask('object', core, text.address)).toMatchObject({ summary: stale });
        expect((await fieldsOf(text.address)).value).toMatchObject(stale);
        expect((await fieldsOf(local)).text).toMatchObject({ ...stale, address: text.address });
        expect((await ask('object', core, list.address)).rows.at(-1)).toMatchObject(stale);
      });
      const { hostile } = await workloadStatics(core);
      await withTextFreed(hostile.address, async () => {
        const { status, problems } = await json('object', core, hostile.address);
        expect([status, problems]).toEqual([3, expect.arrayContaining([expect.objectContaining({ kind: 'corrupt' })])]);
      });
    }),
);
