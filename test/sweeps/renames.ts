// `npm run sweep:renames -- [MAJOR…] [COLLECTOR…]` renames each entry of the type database that coldspot uses, on each collector of the JDKs given (by default the newest).
import { NEWEST_TESTED_MAJOR } from '../../agent/typedb/layout.ts';
import { buildWorkload, collectorCases, jdksOf } from '../support/jdks.ts';
import { sweepRenames } from '../support/renames.ts';

export default async function main(words) {
  const majors = words.map(Number).filter(Boolean);
  const collectors = words.filter((word) => !Number(word));
  buildWorkload();
  for (const each of collectorCases(
    collectors.length > 0 ? collectors : undefined,
    jdksOf(...(majors.length > 0 ? majors : [NEWEST_TESTED_MAJOR])),
  )) {
    const { names, lacking, failures } = await sweepRenames(each, { isFuture: each.jdk.major === NEWEST_TESTED_MAJOR });
    console.log(
      `${each.title}: ${names} names, ${lacking} answers said what they lacked, ${failures.length} were wrong`,
    );
    for (const failure of failures) console.log(`  ${failure}`);
    if (failures.length > 0) process.exitCode = 1;
  }
}
