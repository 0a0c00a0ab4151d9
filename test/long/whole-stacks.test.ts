import { test } from 'vitest';
import { describeCrashes, describeHangs } from '../support/incidents.ts';
import { collectorCases, jdksOf } from '../support/jdks.ts';
import { atEachTier, expectKnownLocals } from '../support/locals.ts';

const others = jdksOf(8, 11, 17, 25, 26, 27);
describeCrashes(others);
describeHangs(others);

test.each(
  atEachTier([
    ...collectorCases(['Parallel'], jdksOf(8, 11, 17, 21, 26, 27)),
    ...collectorCases(['generational ZGC'], jdksOf(25)),
  ]),
)('locals, $tier: $title', expectKnownLocals);
