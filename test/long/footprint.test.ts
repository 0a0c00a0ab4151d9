import { test } from 'vitest';
import { expectMemoryAsJcmd } from '../support/footprint.ts';
import { collectorCases, jdksOf } from '../support/jdks.ts';

test.each([
  ...collectorCases(['G1'], jdksOf(8, 11, 17, 25, 26)),
  ...collectorCases(['Parallel', 'Shenandoah', 'ZGC', 'generational ZGC'], jdksOf(21)),
])("the figures are jcmd's: $title", expectMemoryAsJcmd);
