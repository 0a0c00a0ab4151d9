import { describe, expect, test } from 'vitest';
import { Task } from '../../agent/base/task.ts';
import { objectReader } from '../../agent/hotspot/oops/readers.ts';
import { continuationOf } from '../../agent/hotspot/threads/continuations.ts';
import { readChunk } from '../../agent/hotspot/threads/frames/layout.ts';
import { withCase } from '../support/cases.ts';
import { ask, hex, json, rowsBy } from '../support/cli.ts';
import { withDamage, withVm, wordBytes } from '../support/damage.ts';
import { danglingIds } from '../support/hprof.ts';
import { collectorCases, jdks, sample } from '../support/jdks.ts';
import { histogramOf } from '../support/oracles.ts';
import { heldByJcmd, heldIn, parkedRounds } from '../support/parked.ts';

const WITH_VIRTUAL = jdks.filter(({ major }) => major >= 21);
const MOVING = ['Serial', 'Parallel', 'G1', 'Shenandoah', 'generational Shenandoah', 'ZGC', 'generational ZGC'];
const COMPILED = ['-Xcomp', '-XX:CompileCommand=quiet', '-XX:CompileCommand=compileonly,ParkedVirtual::*'];

// Only generational ZGC leaves references on stacks without their colour, so each run has some of its cases.
describe.each([
  ...sample(collectorCases(MOVING.slice(0, -1), WITH_VIRTUAL)),
  ...sample(collectorCases(['generational ZGC'], WITH_VIRTUAL)),
])('$title', (each) => {
  const { jdk, flags } = each;

  test.each([
    ['interpreted', ['-Xint']],
    ['compiled', COMPILED],
  ])('what %s frames hold is what jcmd counts, before and after a collection', async (_, mode) => {
    const [{ before, after, expected }] = await parkedRounds({ jdk, flags: [...flags, ...mode] }, 1);
    expect(expected).toMatchObject({ ParkedVirtual$InLocal: 204 * 50, ParkedVirtual$OnOperands: 204 });
    expect([before, after]).toEqual(Array(2).fill({ counts: expected, problems: [] }));
  });

  test('locals, paths and dumps lead to objects that have moved', () =>
    withCase(jdk, [...flags, '-Xint'], 'ParkedVirtual', async (jvm) => {
      const core = await (await jvm.run('collect')).restingCore();
      const { rows } = await ask('threads', core, '--locals');
      const heads = rows.flatMap(({ frames }) => frames.filter(({ method }) => method === 'hold'));
      const values = heads.map(({ locals }) => rowsBy(locals, 'name').head.value);
      expect(new Set(values.filter((value) => value.startsWith('ParkedVirtual$InLocal@'))).size).toBe(204);
      const paths = await ask('why', core, '--class', 'ParkedVirtual$OnOperands');
      const inChunks = paths.rows.filter(({ via }) => via === '<stack frames>');
      expect(inChunks.reduce((sum, { instances }) => sum + instances, 0)).toBe(200);
      expect(JSON.stringify(paths.rows)).not.toContain('conservative');
      expect((await ask('triage', core, '--quick')).summary.notChecked).toHaveProperty(['parked virtual threads']);
      await ask('hprof', core, '--live', '-o', `${core}.hprof`);
      expect(danglingIds(`${core}.hprof`)).toEqual([]);
    }));

  // Shenandoah clears all soft references when it is asked to collect.
  test.each([['strong', ''], ...(/Shenandoah/.test(each.collector) ? [] : [['soft', ' softly']])])(
    'a compiled frame keeps its class alive: %s',
    (strength, argument) =>
      withCase(
        jdk,
        [
          ...flags,
          '-Djdk.trackAllThreads=false',
          '-Xcomp',
          '-XX:CompileCommand=quiet',
          '-XX:CompileCommand=compileonly,VirtualFrameClass$*::*',
        ],
        `VirtualFrameClass${argument}`,
        async (jvm) => {
          await ask('snapshot', jvm.pid, '-o', jvm.path('image'));
          expect(histogramOf(jvm.jcmd('GC.class_histogram')).VirtualFrameClass$Payload[0]).toBe(1);
          const { summary, rows } = await ask('why', jvm.path('image'), '--class', 'VirtualFrameClass$Payload');
          expect([summary.garbage, rows[0].via]).toEqual([0, 'running code (an unmounted virtual thread)']);
          const [{ address }] = (await ask('objects', jvm.path('image'), '--class', 'VirtualFrameClass$Payload')).rows;
          expect((await json('why', jvm.path('image'), address)).summary.strength).toBe(strength);
        },
      ),
  );
});

test.each(sample(collectorCases(['Shenandoah', 'ZGC', 'generational ZGC'], WITH_VIRTUAL)))(
  'a long list that only a conservative root holds is followed to its end: $title',
  ({ jdk, flags }) =>
    // In quadratic time this would never end.
    withCase(jdk, [...flags, '-Xint'], 'RunningList', async (jvm) => {
      const { rows } = await json('histo', await jvm.abort());
      expect(rowsBy(rows, 'class').RunningList$Node.instances).toBe(1_000_000);
    }),
);

test.each(sample(collectorCases(['G1', 'Shenandoah'], WITH_VIRTUAL)))(
  'a frame that cannot be read is a problem: $title',
  ({ jdk, flags }) =>
    withCase(jdk, flags, 'ParkedVirtual', async (jvm) => {
      const expected = heldByJcmd(jvm);
      const core = await jvm.restingCore();
      expect(await heldIn(core)).toEqual({ counts: expected, problems: [] });
      const [{ object }] = (await ask('threads', core)).rows.filter(({ virtual }) => virtual);
      const chunk = withVm(core, (vm) => {
        const objects = objectReader(vm, new Task());
        return readChunk(objects, objects.reference(continuationOf(objects, Number(object)), 'tail'));
      });
      const returnAddress = chunk.sp - 8;
      const answer = await withDamage(core, returnAddress, wordBytes(8), () => json('histo', core, '--live'));
      expect(answer.status).toBe(3);
      expect(answer.problems).toContainEqual(
        expect.objectContaining({
          message: expect.stringContaining(`the frames of the stack chunk at ${hex(chunk.address)}`),
        }),
      );
    }),
);
