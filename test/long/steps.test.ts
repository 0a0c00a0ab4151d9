// `npm run sweep:steps` has the other JDKs and tiers, and checks the heap too.
import { expect, test } from 'vitest';
import { collectorCases, jdksOf } from '../support/jdks.ts';
import { checkStack, stepThrough, TIERS } from '../support/stepping.ts';

test.runIf(process.arch === 'x64').each(collectorCases(['G1'], jdksOf(8)))(
  'a running thread has its true callers at every instruction: $title',
  { timeout: 600_000 },
  async ({ jdk, flags }) => {
    const { places, doubtful, faults } = await stepThrough(jdk, [...flags, ...TIERS.C2], checkStack);
    expect(faults).toEqual([]);
    expect(places).toBeGreaterThan(500);
    expect(doubtful).toBeLessThan(places / 4);
  },
);
