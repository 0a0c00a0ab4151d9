import { closeSync, openSync, writeSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { classTable, heapOf, instancesOf } from '../../agent/api/index.ts';
import { rangeAt } from '../../agent/base/address.ts';
import { Task } from '../../agent/base/task.ts';
import { encodeName } from '../../agent/formats/classfile/modified-utf8.ts';
import { certainAllocationResults } from '../../agent/hotspot/heap/walk/collect-for-allocation.ts';
import { symbolTables } from '../../agent/hotspot/symbols/symbol-table.ts';
import { ask, hex, json, rowsBy, workloadStatics } from '../support/cli.ts';
import { withCoreWhere } from '../support/collecting.ts';
import { headerOf, withDamage, withVm, wordBytes } from '../support/damage.ts';
import { collectorCases, jdksOf, RECENT, REQUIRED_MAJORS, sample } from '../support/jdks.ts';
import { Jvm, withJvm } from '../support/jvm.ts';

const required = jdksOf(...REQUIRED_MAJORS);
const PROMOTE_SOON = [
  '-XX:ShenandoahGenerationalMinTenuringAge=1',
  '-XX:ShenandoahGenerationalMaxTenuringAge=1',
  // Every region is then promoted where it is, however much garbage it holds.
  ...['OldGarbage', 'Garbage', 'IgnoreGarbage'].map((name) => `-XX:Shenandoah${name}Threshold=100`),
  // Here only compiled code marks an object's head.
  '-Xcomp',
  '-XX:CompileCommand=quiet',
  '-XX:CompileOnly=Workload::dirty',
];
const kinds = ({ rows }) => [...new Set(rows.map(({ kind }) => kind))];
const slotOf = async (core, array, index) =>
  (await ask('object', core, array, '--offset', index, '--limit', 1)).rows[0].slot;

/** Collects until the workload's holders are old. Shenandoah needs several cycles. */
async function withOldObjects(jvm) {
  const image = jvm.path('ageing');
  await jvm.run('populate');
  for (let round = 0; round < 20; round++) {
    await jvm.run('gc', 'gc', 'gc', 'gc');
    await ask('snapshot', jvm.pid, '-o', image, '--force');
    const areOld = withVm(image, (vm) => {
      const task = new Task();
      const types = classTable(vm, task).loaded.filter(({ name }) => /Workload\$(Holder|Padded)/.test(name));
      return [...instancesOf(vm, types, task)].every(
        ({ address }) => rangeAt(heapOf(vm).spaces, address).generation === 'old',
      );
    });
    // Shenandoah dirties the cards of what it promotes, and on 24 only a young collection cleans them.
    if (areOld) return jvm.jdk.major === 24 ? jvm.run('scavenge') : jvm;
    await jvm.run('scavenge');
  }
  throw new Error('The objects were never promoted.');
}

describe.each(sample(collectorCases(['Serial', 'Parallel', 'CMS', 'G1', 'generational Shenandoah'], required)))(
  '$title',
  ({ jdk, collector, flags }) => {
    const options = [...flags, '-Xbatch', ...(collector.includes('Shenandoah') ? PROMOTE_SOON : [])];

    test('a healthy heap has no violation, before and after a scavenge', () =>
      withJvm(jdk, options, async (jvm) => {
        await (await withOldObjects(jvm)).run('dirty');
        await ask('snapshot', jvm.pid, '-o', jvm.path('dirty'));
        const { summary, rows } = await ask('verify', jvm.path('dirty'));
        expect(rows).toEqual([]);
        expect(summary.oldToYoung).toBeGreaterThanOrEqual(800);
        if (collector !== 'G1') expect(summary.imprecise).toBeGreaterThan(0);
        expect(summary.precise + summary.imprecise + summary.refined).toBe(summary.oldToYoung);
        const holders = (await ask('cards', jvm.path('dirty'), '--by-class')).rows;
        expect(holders[0]).toMatchObject({ class: 'Workload$Holder', field: 'young', references: 500, objects: 500 });
        expect(holders[1]).toMatchObject({ class: '[Ljava.lang.Object;', field: '[]' });
        const later = await ask('verify', await (await jvm.run('scavenge')).core());
        expect(later.rows).toEqual([]);
        if (collector === 'Parallel' && jdk.major <= 21)
          expect(later.summary.markedCards.youngergen).toBeGreaterThan(300);
      }));

    test.runIf(collector !== 'CMS')('a store past the barrier is found, alone', () =>
      withJvm(jdk, options, async (jvm) => {
        const core = await (await (await withOldObjects(jvm)).run('dirty', 'smuggle')).core();
        const { wide } = await workloadStatics(core);
        const slot = await slotOf(core, wide.address, 150_500);
        const [{ address: target }] = (await ask('objects', core, '--class', 'Workload$Smuggled')).rows;
        const { card } = (await ask('cards', core, slot)).summary;
        expect(await json('verify', core)).toMatchObject({
          status: 1,
          rows: [
            {
              kind: collector === 'G1' ? 'missing-remset-entry' : 'missing-card-mark',
              severity: 'violation',
              object: wide.address,
              field: '[150500]',
              slot,
              card,
              target,
            },
          ],
        });
      }),
    );
  },
);

test.each(sample(collectorCases(['Serial', 'Parallel'], jdksOf(8, 17, ...RECENT))))(
  'a crash inside arraycopy is no violation with $title',
  ({ jdk, flags }) =>
    // Without periodic safepoints, the copier never stops copying.
    withJvm(jdk, [...flags, '-XX:GuaranteedSafepointInterval=0', '-Xbatch'], async (jvm) => {
      await jvm.run('arraycopy');
      const core = await jvm.core();
      expect((await ask('verify', core)).summary.violations).toBe(0);
      // Take the marks away again, as they are during the first copy.
      const { address: example } = (await ask('objects', core, '--class', 'java.lang.Object[]')).rows.find(
        ({ bytes }) => bytes > 16e6,
      );
      const { card } = (await ask('cards', core, await slotOf(core, example, 10_000))).summary;
      const { summary, rows } = await withDamage(core, card, Buffer.alloc(100, 0xff), () => ask('verify', core));
      expect(summary).toMatchObject({
        violations: 0,
        inFlight: 12_800,
        runningThreads: expect.arrayContaining(['copier']),
      });
      expect(rows[0]).toMatchObject({ kind: 'missing-card-mark', severity: 'in-flight' });
    }),
);

test.each(sample(collectorCases(['Parallel', 'generational Shenandoah'], jdksOf(...RECENT))))(
  'collections cause no false alarm with $title',
  ({ jdk, flags }) =>
    withCoreWhere(
      {
        jdk,
        flags,
        steps: ['populate', 'chain 1000000', 'dirty', 'collect-forever'],
        isCollecting: true,
        command: 'verify',
      },
      async (core) => {
        const { rows } = await json('verify', core);
        expect(rows.filter(({ severity }) => severity === 'violation')).toEqual([]);
      },
    ),
);

describe.each(collectorCases(['Serial'], jdksOf(17)))('damage to a core of $title', ({ jdk, flags }) => {
  let jvm;
  let core;
  let statics;
  const findings = (address, bytes) => withDamage(core, address, bytes, () => json('verify', core));
  const cardTable = (read) =>
    withVm(core, (vm) =>
      read(vm.statics('BarrierSet').follow('_barrier_set', 'CardTableBarrierSet').follow('_card_table'), vm),
    );

  beforeAll(async () => {
    jvm = await new Jvm(jdk, flags).run('populate', 'gc', 'dirty');
    core = await jvm.core();
    statics = await workloadStatics(core);
  });
  afterAll(() => jvm.dispose());

  test('undamaged, a card lists its references', async () => {
    const slot = await slotOf(core, statics.wide.address, 7000);
    expect((await ask('cards', core, slot)).rows).toMatchObject([
      { address: statics.wide.address, field: '[7000]', slot, targetClass: 'Workload$Young' },
    ]);
  });

  test('the workers share what the statistics count, and the large array is to blame', async () => {
    const { summary, rows } = await ask('cards', core, '--workers', 4);
    expect(rows[summary.busiestWorker].largestObject).toBe(statics.wide.address);
    expect(summary.imbalance).toBeGreaterThan(3);
    expect((await ask('cards', core, '--workers')).summary).toMatchObject({ workers: 1, objects: summary.objects });
    const whole = rowsBy((await ask('cards', core, '--stats', '--chunk', 1_000_000)).rows, 'metric');
    expect(whole.dirty_scan_objs.max).toBe(summary.objects + summary.primitiveArrays);
    expect(whole.dirty_cards.max + whole.clean_cards.max).toBeCloseTo(100, 1);
  });

  test('an unknown card value', async () => {
    const { card } = (await ask('cards', core, statics.humongous.address)).summary;
    expect(await findings(card, [0x55])).toMatchObject({ status: 1, rows: [{ kind: 'unknown-card-value', card }] });
  });

  test('the guard', async () => {
    const { start } = rowsBy((await ask('regions', core)).rows, 'kind').guard;
    expect(kinds(await findings(start, [0]))).toEqual(['guard-overwritten']);
  });

  test('covered and committed regions', async () => {
    const [covered, committed] = cardTable((table) => [table.pointer('_covered'), table.pointer('_committed')]);
    expect(kinds(await findings(covered + 24, wordBytes(1 << 28)))).toEqual(
      expect.arrayContaining(['covered-outside-heap', 'covered-mismatch']),
    );
    expect(kinds(await findings(covered + 8, wordBytes(1 << 23)))).toContain('covered-overlap');
    expect(kinds(await findings(covered + 8, wordBytes(1 << 10)))).toEqual(['covered-mismatch']);
    expect(kinds(await findings(committed + 24, wordBytes(512)))).toEqual(['cards-not-committed']);
  });

  test('a header, and a reference into the middle of an object', async () => {
    const object = statics.victim.address;
    expect((await findings(Number(object) + 8, [1, 2, 3, 0x7f])).rows).toMatchObject([{ kind: 'bad-header', object }]);
    const target = hex(Number(statics.sample.address) + 8);
    expect((await findings(Number(object) + 12, wordBytes(target).subarray(0, 4))).rows).toMatchObject([
      { kind: 'bad-reference', object, field: 'young', target },
    ]);
  });

  test('a bad reference makes an answer about liveness partial, unless only garbage has it', async () => {
    const inside = wordBytes(Number(statics.sample.address) + 8).subarray(0, 4);
    const { address } = statics.victim;
    await withDamage(core, Number(address) + 12, inside, async () => {
      for (const words of [
        ['histo', core, '--live'],
        ['retained', core],
        ['why', core, address],
      ])
        expect(await json(...words)).toMatchObject({ status: 3, problems: [{ kind: 'bad-reference', address }] });
      await withDamage(core, statics.victim.slot, [0, 0, 0, 0], async () => {
        expect(await json('why', core, address)).toMatchObject({ status: 1, complete: true });
      });
    });
  });

  test('a list of threads that cannot be read', async () => {
    const list = withVm(core, (vm) => vm.statics('ThreadsSMRSupport').addressOf('_java_thread_list'));
    expect((await findings(list, wordBytes(0x1230))).problems).toContainEqual(
      expect.objectContaining({ message: expect.stringContaining('the list of threads') }),
    );
  });

  test("a symbol's text, a stored hash and a count", async () => {
    const [{ address }] = (await ask('symbol', core, 'größe')).rows;
    expect((await findings(Number(address) + 6, [0x47])).rows).toMatchObject([
      { kind: 'symbol-misplaced', object: address },
    ]);
    const [table, firstHash] = withVm(core, (vm) => {
      const [shared] = symbolTables(vm, new Task());
      const { bucket } = shared.explain(encodeName('java/lang/String'));
      const pairs = Array.from({ length: 50 }, (_, i) => bucket + i).find(
        (index) => shared.buckets.at(index).entries.length > 1,
      );
      const [buckets, entries] = shared.buckets.storage;
      return [shared.buckets.address, entries + 4 * vm.memory.u32(buckets + 4 * pairs)];
    });
    expect(kinds(await findings(firstHash, [1, 2, 3, 4]))).toEqual(['symbol-hash']);
    expect(kinds(await findings(table + 12, [1, 0, 0, 0]))).toEqual(['symbol-count']);
  });
});

test.each(jdksOf(21))("damage to G1's cards on $name", (jdk) =>
  withJvm(jdk, ['-XX:+UseG1GC'], async (jvm) => {
    const core = await (await jvm.run('populate', 'gc', 'dirty')).core();
    const regions = rowsBy((await ask('regions', core)).rows, 'role');
    for (const [role, value, kind] of [
      ['eden', 0xff, 'young-card-unmarked'],
      ['old', 2, 'old-card-young'],
      ['free', 0, 'free-card-marked'],
    ]) {
      const { card } = (await ask('cards', core, regions[role].start)).summary;
      expect((await withDamage(core, card, [value], () => json('verify', core))).rows).toMatchObject([{ kind, card }]);
    }
  }),
);

test.each(sample(required))('the fillers that end young regions of G1 are no violation on $name', (jdk) =>
  withJvm(jdk, ['-XX:+UseG1GC', '-Xmn60m', '-XX:-UseTLAB'], async (jvm) => {
    for (const step of ['medium-arrays 12', 'scavenge']) {
      await ask('snapshot', (await jvm.run(step)).pid, '-o', jvm.path(step));
      expect((await ask('verify', jvm.path(step))).rows).toEqual([]);
    }
  }),
);

const COARSENING = [
  '-XX:+UseG1GC',
  '-Xms64m',
  '-Xmx64m',
  '-Xmn12m',
  '-XX:G1HeapRegionSize=1m',
  '-XX:G1RSetUpdatingPauseTimePercent=0',
];

test.each(sample(jdksOf(21, ...RECENT)))("coarsening equals the JVM's log over three readings on $name", (jdk) =>
  withJvm(jdk, [...COARSENING, '-Xlog:gc+remset=debug'], async (jvm) => {
    const totals = [];
    for (const reading of [0, 1, 2]) {
      await jvm.run('coarsen', 'coarsen', 'gc');
      const line = jvm.log.findLast((text) => text.includes('Coarsening (all)'));
      const logged = [...line.matchAll(/(\S+->\S+) (\d+) \((\d+)\)/g)].map(([, transition, attempts, collisions]) => ({
        transition,
        attempts: +attempts,
        collisions: +collisions,
      }));
      await ask('snapshot', jvm.pid, '-o', jvm.path(`reading${reading}`));
      expect((await ask('coarsening', jvm.path(`reading${reading}`))).rows).toMatchObject(logged);
      totals.push(logged.map(({ attempts }) => attempts));
    }
    // Subtracting the previous recent figure in place of the previous total would be too high by the first total.
    expect(Math.max(...totals[0])).toBeGreaterThan(0);
    const expected = totals[2].map((total, index) => total - totals[1][index]);
    const recent = await ask('coarsening', jvm.path('reading2'), '--since', jvm.path('reading1'));
    expect(recent.rows.map(({ recentAttempts }) => recentAttempts)).toEqual(expected);
    const changes = await ask('diff', jvm.path('reading1'), jvm.path('reading2'), '--only', 'coarsening');
    expect(changes.rows.map(({ delta }) => delta)).toEqual(expected.filter((delta) => delta !== 0));
    expect((await ask('coarsening', jvm.path('reading2'))).rows.map(({ recentAttempts }) => recentAttempts)).toEqual([
      0, 0, 0, 0, 0, 0,
    ]);
  }),
);

test.each(sample(jdksOf(8, 11, 17)))('$name has a single coarsening counter', (jdk) =>
  withJvm(jdk, [...COARSENING, '-XX:G1RSetRegionEntries=2', '-XX:G1RSetSparseRegionEntries=2'], async (jvm) => {
    const { rows } = await ask('coarsening', await (await jvm.run('coarsen')).core());
    expect(rows).toMatchObject([{ transition: 'Fine->Coarse', collisions: null }]);
    expect(rows[0].attempts).toBeGreaterThan(0);
  }),
);

test.each(sample(collectorCases(['Parallel', 'CMS', 'G1', 'ZGC', 'generational ZGC'], jdksOf(8, 17, ...RECENT))))(
  'objects that are still being allocated are no violation with $title',
  ({ jdk, flags }) =>
    withJvm(jdk, flags, async (jvm) => {
      await jvm.run('populate', 'allocate', 'allocate-large');
      for (let round = 0; round < 3; round++) {
        await json('snapshot', jvm.pid, '-o', jvm.path('busy'), '--force');
        const { rows } = await json('verify', jvm.path('busy'));
        expect(rows.filter(({ severity }) => severity === 'violation')).toEqual([]);
      }
    }),
);

// With no other safepoint, the first to end after the request is that of its collection.
const ONLY_COLLECTIONS = [
  '-Xint',
  '-XX:+IgnoreUnrecognizedVMOptions',
  '-XX:-UseBiasedLocking',
  '-XX:GuaranteedSafepointInterval=0',
  '-XX:-UseTLAB',
];

test.each(sample(collectorCases(['Serial', 'Parallel', 'CMS', 'G1'], jdksOf(8, 17, ...RECENT))))(
  'memory that a collection has just allocated for a waiting thread holds no objects with $title',
  ({ jdk, flags }) =>
    withJvm(jdk, [...flags, ...ONLY_COLLECTIONS], async (jvm) => {
      await jvm.run('populate', 'allocate-arrays 50000');
      jvm.stopAt(['VM_GC_Operation::doit_prologue', 'SafepointSynchronize::end']);
      const image = jvm.path('waiting');
      await ask('snapshot', jvm.pid, '-o', image);
      const { unfinishedBytes, bytes } = (await ask('histo', image)).summary;
      expect(unfinishedBytes).toBeGreaterThan(200_000);
      expect((await ask('verify', image)).rows).toEqual([]);

      // A stack can also keep the size and the address of memory that has long been put to use.
      const [sp, used] = withVm(image, (vm) => [
        Number(certainAllocationResults(vm, new Task())[0].thread.registers[vm.image.core.cpu.sp]),
        heapOf(vm).spaces.find(({ role, start, top }) => /survivor|from/.test(role) && top > start),
      ]);
      if (used) {
        const remains = Buffer.concat([wordBytes((used.top - used.start) / 8), wordBytes(used.start)]);
        expect((await withDamage(image, sp, remains, () => ask('histo', image))).summary.bytes).toBe(bytes);
      }

      // With a header that fits, it may be a finished object whose request is still on the stack.
      const { wide } = await workloadStatics(image);
      const [[{ start }], header] = withVm(image, (vm) => [
        certainAllocationResults(vm, new Task()),
        vm.memory.bytes(Number(wide.address), 16),
      ]);
      const { arrayLengthOffset } = headerOf(image);
      header.writeUInt32LE((unfinishedBytes - arrayLengthOffset - 4) / 4, arrayLengthOffset);
      // It goes into the stopped JVM, since a snapshot does not store these pages if they hold only zeros.
      const memory = openSync(`/proc/${jvm.pid}/mem`, 'r+');
      writeSync(memory, header, 0, header.length, start);
      closeSync(memory);
      await ask('snapshot', jvm.pid, '-o', image, '--force');
      expect((await ask('histo', image)).summary.bytes).toBe(bytes + unfinishedBytes);
      expect((await ask('verify', image)).summary.violations).toBe(0);
    }),
);
