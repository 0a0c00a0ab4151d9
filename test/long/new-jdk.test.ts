import { describe, expect, test } from 'vitest';
import { NEWEST_TESTED_MAJOR } from '../../agent/typedb/layout.ts';
import { ask, json, rowsBy } from '../support/cli.ts';
import { withDamage, withVm } from '../support/damage.ts';
import { collectorCases, jdksOf, REQUIRED_MAJORS } from '../support/jdks.ts';
import { withJvm } from '../support/jvm.ts';
import { constantValueAt, nextRelease, sweepRenames } from '../support/renames.ts';

test('the newest release that counts as tested is one that is', () =>
  expect(Math.max(...REQUIRED_MAJORS)).toBe(NEWEST_TESTED_MAJOR));

describe.each(collectorCases(['G1'], jdksOf(NEWEST_TESTED_MAJOR)))('$title, passed off as the next release', (each) => {
  const withFutureCore = (use) =>
    withJvm(each.jdk, each.flags, async (jvm) => {
      const core = await (await jvm.run('populate', 'threads')).core();
      expect((await ask('info', core)).summary.tested).toBe(true);
      return withDamage(core, ...withVm(core, nextRelease), () => use(core));
    });

  test('info says that it is untested, and a check that fails takes away only what rests on it', () =>
    withFutureCore(async (core) => {
      const { summary, rows } = await ask('info', core);
      expect(summary).toMatchObject({
        tested: false,
        untested: expect.stringContaining(`JDK ${NEWEST_TESTED_MAJOR + 1} is untested`),
      });
      expect(rows.filter(({ available }) => !available).map(({ name }) => name)).toEqual([
        'dynamic symbol table',
        'Native Memory Tracking',
      ]);
      const changes = [
        ['CardTable::dirty_card', 'card table', 'cards', 'histo'],
        ['frame::interpreter_frame_sender_sp_offset', 'interpreted frames', 'threads', 'histo'],
        ['G1HeapRegionType::EdenTag', "G1's region types", 'histo', 'symbols'],
        ['Klass::_lh_header_size_shift', 'class layout', 'classes', 'flags'],
        ['ObjectMonitor::ANONYMOUS_OWNER', 'monitor owners', 'threads', 'histo'],
      ];
      for (const [constant, name, lost, kept] of changes) {
        await withDamage(
          core,
          withVm(core, (vm) => constantValueAt(vm, constant)),
          [0x55],
          async () => {
            expect(rowsBy((await json('info', core)).rows, 'name')[name]).toMatchObject({
              available: false,
              reason: expect.stringContaining('untested'),
            });
            const { status, err } = await json(lost, core);
            expect([status >= 2, err]).toEqual([true, expect.stringContaining(`${name}: it is not true that`)]);
            await ask(kept, core, '--limit', '1');
          },
        );
      }
    }));

  test('with an entry of its type database renamed, each answer is right or says what it lacks', async () => {
    const { names, lacking, failures } = await sweepRenames(each, { step: 16, isFuture: true });
    expect(failures).toEqual([]);
    expect([names > 10, lacking > 50]).toEqual([true, true]);
  });
});
