// `npm run sweep:virtual -- COUNT [PATTERN]` checks COUNT images of parked virtual threads for each concurrent collector.
import { isDeepStrictEqual } from 'node:util';
import { buildCases } from '../support/cases.ts';
import { collectorCases, jdks } from '../support/jdks.ts';
import { parkedRounds } from '../support/parked.ts';

const COLLECTORS = ['ZGC', 'generational ZGC', 'Shenandoah', 'generational Shenandoah'];

export default async function main([count = 100, pattern = '']) {
  buildCases();
  const withVirtual = jdks.filter(({ major }) => major >= 21);
  for (const collector of COLLECTORS.filter((name) => new RegExp(pattern).test(name))) {
    const cases = collectorCases([collector], withVirtual);
    const totals = { images: 0, wrong: 0, partialAtRest: 0, partialInCollection: 0, partialAndDifferent: 0 };
    for (const each of cases) {
      for (const { expected, ...images } of await parkedRounds(each, Math.ceil(count / 3 / cases.length))) {
        for (const [moment, { counts, problems }] of Object.entries(images)) {
          const agrees = isDeepStrictEqual(counts, expected);
          const isPartial = problems.length > 0;
          totals.images++;
          if (isPartial) totals[moment === 'during' ? 'partialInCollection' : 'partialAtRest']++;
          if (!agrees) totals[isPartial ? 'partialAndDifferent' : 'wrong']++;
          if (!agrees || (isPartial && moment !== 'during'))
            console.log(each.title, moment, counts, expected, problems);
        }
      }
    }
    console.log(collector, totals);
    if (totals.wrong + totals.partialAtRest > 0) process.exitCode = 1;
  }
}
