import { expect, test } from 'vitest';
import { ask, rowsBy } from '../support/cli.ts';
import { collectorCases, jdksOf, RECENT, sample } from '../support/jdks.ts';
import { withJvm } from '../support/jvm.ts';

const SMALL_START = ['-Xms16m', '-Xmx256m'];
/** Serial and CMS give memory back in steps, one for each collection. */
const SHRINK = ['release', 'gc', 'gc', 'gc', 'gc'];
const sum = (rows, key) => rows.reduce((total, row) => total + row[key], 0);
const spacesOf = async (image) => (await ask('regions', image)).rows.filter(({ kind }) => kind === 'space');

test.each(sample(collectorCases(['G1'])))('the regions that G1 gave back are gone: $title', ({ jdk, flags }) =>
  // From 27 G1 gives nothing back after a full collection, unless it is told to.
  withJvm(jdk, [...flags, ...SMALL_START, '-XX:MaxHeapFreeRatio=70'], async (jvm) => {
    const grown = jvm.path('grown');
    await ask('snapshot', (await jvm.run('populate', 'ballast 60', 'gc')).pid, '-o', grown);
    const core = await (await jvm.run(...SHRINK, 'dirty', 'committed')).core();
    const committed = Number(jvm.log.at(-1));
    const spaces = await spacesOf(core);
    expect(sum(spaces, 'bytes')).toBe(committed);
    expect(sum((await ask('cards', core)).rows, 'cards')).toBe(committed / 512);
    expect((await ask('verify', core)).rows).toEqual([]);

    const gone = (await spacesOf(grown)).find(({ start }) => !spaces.some((space) => space.start === start));
    const { card, state } = (await ask('cards', core, gone.start)).summary;
    expect(state).toBe('uncommitted');
    expect(rowsBy((await ask('whatis', core, card)).rows, 'kind').card.name).toBe('uncommitted');
    expect((await ask('diff', grown, core, '--only', 'regions')).rows).toContainEqual(
      expect.objectContaining({ start: gone.start, change: 'removed' }),
    );
  }),
);

test.each(sample(collectorCases(['Serial', 'CMS'], jdksOf(8, ...RECENT))))(
  'a generation that shrank verifies: $title',
  ({ jdk, flags }) =>
    withJvm(jdk, [...flags, ...SMALL_START], async (jvm) => {
      await ask('snapshot', (await jvm.run('populate', 'ballast 60', 'gc')).pid, '-o', jvm.path('grown'));
      const core = await (await jvm.run(...SHRINK, 'dirty')).core();
      expect((await ask('verify', core)).rows).toEqual([]);
      expect((await ask('diff', jvm.path('grown'), core, '--only', 'regions')).rows).toContainEqual(
        expect.objectContaining({ kind: 'covered', name: 'old', change: 'shrunk at its high end' }),
      );
    }),
);
