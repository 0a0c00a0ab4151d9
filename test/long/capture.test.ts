import { test } from 'vitest';
import { collectorCases, jdksOf, sample } from '../support/jdks.ts';
import { expectNoFalseAlarm } from '../support/not-paused.ts';
import { expectSameAsFull } from '../support/same-as-full.ts';

test.each(sample(collectorCases(undefined, jdksOf(8, 17, 27))))(
  'a snapshot answers as a full one does: $title',
  expectSameAsFull,
);

test.each(sample(collectorCases(['Serial', 'Parallel', 'Shenandoah', 'ZGC', 'generational ZGC'], jdksOf(21))))(
  'a copy of a running JVM raises no false alarm: $title',
  expectNoFalseAlarm,
);
