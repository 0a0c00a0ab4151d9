import { describe, expect, test } from 'vitest';
import { Task } from '../../agent/base/task.ts';
import { stackWatermarkLayout } from '../../agent/hotspot/gc/zgc/layout.ts';
import { oopStorages } from '../../agent/hotspot/heap/roots/oop-storage/storages.ts';
import { threadAddresses } from '../../agent/hotspot/runtime/thread-list/thread-list.ts';
import { withCase, withCoreOf } from '../support/cases.ts';
import { ask, json, rowsBy } from '../support/cli.ts';
import { withDamage, withVm, wordBytes } from '../support/damage.ts';
import { danglingIds } from '../support/hprof.ts';
import { collectorCases, jdks, jdksOf, RECENT, sample } from '../support/jdks.ts';
import { withJvm } from '../support/jvm.ts';
import { histogramOf } from '../support/oracles.ts';

const liveCounts = async (core) => rowsBy((await ask('histo', core, '--live')).rows, 'class');
const instanceOf = async (core, name) => (await ask('objects', core, '--class', name)).rows[0].address;
const COMPACTING = ['-XX:+UseSerialGC', '-XX:MarkSweepAlwaysCompactCount=1', '-Xshare:off'];

describe.each(sample(jdks))('$name', (jdk) => {
  test('every object that a full collection leaves is reached, those of JNI frames too', () =>
    withCase(jdk, COMPACTING, 'JniLocals', async (jvm) => {
      jvm.jcmd('GC.class_histogram');
      const oracle = histogramOf(jvm.jcmd('GC.class_histogram'));
      const core = await jvm.restingCore();
      expect(histogramOf((await ask('histo', core, '--live')).rows)).toEqual(oracle);
      for (const name of ['BelowFrame', 'InFrame', 'BelowCallback']) {
        const { rows } = await ask('why', core, '--class', `JniLocals$${name}`);
        expect(rows).toMatchObject([{ via: expect.stringMatching(/^JNI local of thread/), instances: 1000 }]);
      }
    }));

  test('a loader lives through another that depends on it', () =>
    withCoreOf(jdk, [], 'LoaderDependency', async (core) => {
      const { summary, rows } = await ask('why', core, '--class', 'LoaderDependency$LoaderB');
      expect(summary).toMatchObject({ instances: 1, garbage: 0 });
      expect(rows.slice(1, 3)).toMatchObject([{ via: 'static LoaderDependency.A' }, { via: '<loader data>' }]);
    }));

  test("the application's holder is blamed, and not the Finalizer queue", () =>
    withCoreOf(jdk, [], 'Finalizable', async (core) => {
      const { rows } = await ask('why', core, '--class', 'Finalizable$Resource');
      expect(rows[1].via).toBe('static Finalizable.HOLDER');
      const byClass = rowsBy((await ask('retained', core, '--by-class')).rows, 'class');
      expect(byClass.Finalizable$Holder.retained).toBeGreaterThan(4 << 20);
      expect(byClass['java.lang.ref.Finalizer'].retained).toBeLessThan(1 << 20);
    }));

  test('a soft cache is live, and whole in a live dump', () =>
    withCoreOf(jdk, [], 'SoftCache', async (core) => {
      const { summary, rows } = await ask('why', core, '--class', 'SoftCache$Entry');
      expect(summary).toMatchObject({ instances: 20, heldSoftly: 20, garbage: 0 });
      expect(rows[1].via).toBe('static SoftCache.CACHE');
      expect(rows.at(-1)).toMatchObject({ via: 'referent', strength: 'soft', path: expect.stringContaining('(soft)') });
      const dump = await ask('hprof', core, '--live', '-o', `${core}.hprof`);
      expect(dump.summary.bytes).toBeGreaterThan(20 << 20);
      expect(danglingIds(`${core}.hprof`)).toEqual([]);
    }));

  test('each path has its strength, and a live dump refers to nothing that it left out', () =>
    withCoreOf(jdk, ['-XX:+UseSerialGC'], 'Strengths', async (core) => {
      const expected = {
        Strong: ['strong', true],
        Soft: ['soft', true],
        BehindSoft: ['soft', true],
        SoftAndWeak: ['soft', true],
        Weak: ['weak', false],
        SoftBehindWeak: ['weak', false],
        Phantom: ['weak', jdk.major === 8],
        Finalizing: ['finalizer', true],
        WeakFinalizing: ['weak', true],
        Unreachable: ['none', false],
      };
      const live = await liveCounts(core);
      for (const [name, [strength, isLive]] of Object.entries(expected)) {
        const address = await instanceOf(core, `Strengths$${name}`);
        const { status, summary, rows } = await json('why', core, address);
        expect({ status, summary }, name).toMatchObject({
          status: isLive ? 0 : 1,
          summary: { strength, live: isLive },
        });
        expect(rows.at(-1)?.address, name).toBe(strength === 'none' ? undefined : address);
        expect(`Strengths$${name}` in live, name).toBe(isLive);
      }
      expect((await ask('retained', core)).summary.liveObjects).toBe(
        (await ask('histo', core, '--live')).summary.instances,
      );
      await ask('hprof', core, '--live', '-o', `${core}.hprof`);
      expect(danglingIds(`${core}.hprof`)).toEqual([]);
    }));
});

test.each(jdksOf(11, 21))('a store of handles that is not recognised makes liveness partial on $name', (jdk) =>
  withCoreOf(jdk, [], 'LongString', async (core) => {
    const stores = withVm(core, (vm) => oopStorages(vm).found.filter(({ name }) => !/weak/i.test(name)));
    expect(stores.length).toBeGreaterThan(0);
    for (const { address } of stores) {
      const answer = await withDamage(core, address + 8, wordBytes(8), () => json('histo', core, '--live'));
      expect(answer).toMatchObject({ status: 3, problems: [{ message: expect.stringContaining('no known layout') }] });
    }
  }),
);

test.each(sample(collectorCases(['Shenandoah', 'ZGC', 'generational ZGC'], jdksOf(17, ...RECENT))))(
  'what only a register holds is found in a core and a snapshot, and missed aloud without a pause: $title',
  ({ jdk, flags }) =>
    withCase(jdk, flags, 'RegisterRing', async (jvm) => {
      const snapshot = jvm.path('snapshot');
      await ask('snapshot', jvm.pid, '-o', snapshot);
      expect((await liveCounts(snapshot)).RegisterRing$Node.instances).toBe(10_001);
      await ask('snapshot', jvm.pid, '-o', snapshot, '--force', '--no-stop');
      expect((await json('histo', snapshot)).problems.map(({ kind }) => kind)).toContain('registers-missing');
      expect((await liveCounts(await jvm.abort())).RegisterRing$Node.instances).toBe(10_001);
    }),
);

test.each(jdksOf(21))('a map inside a map keeps its own holder, and a strong field its strength, on $name', (jdk) =>
  withCoreOf(jdk, [], 'NestedMaps', async (core) => {
    const { rows } = await ask('why', core, '--class', 'NestedMaps$Item');
    expect(rows.slice(1).map(({ via, instances }) => `${via} ${instances}`)).toEqual(
      ['static NestedMaps.ACCOUNTS', 'table', '[*]', 'value', 'items', 'table', '[*]', 'value'].map(
        (via) => `${via} 100`,
      ),
    );
    const path = await ask('why', core, await instanceOf(core, 'NestedMaps$Held'));
    expect(path.rows.filter(({ reference }) => reference)).toEqual([]);
  }),
);

test.each(sample(collectorCases(['generational ZGC'])))(
  'a stale pointer in one thread is not taken for its stack watermark, nor does one damaged thread hide the others: $title',
  ({ jdk, flags }) =>
    withJvm(jdk, flags, async (jvm) => {
      const core = await (await jvm.run('populate', 'gc')).core();
      const layoutOf = () => withVm(core, stackWatermarkLayout);
      const layout = layoutOf();
      const [field, watermark] = withVm(core, (vm) => {
        const address = threadAddresses(vm, new Task())[0] + layout.inThread;
        return [address, vm.memory.word(address)];
      });
      expect(await withDamage(core, field - 120, wordBytes(watermark), layoutOf)).toEqual(layout);
      expect(await withDamage(core, field, wordBytes(0), layoutOf)).toEqual(layout);
    }),
);
