// `npm run sweep:steps -- [PATTERN]` checks a thread's stack at each instruction of every kind of call, in each tier.
import { buildCases } from '../support/cases.ts';
import { collectorCases } from '../support/jdks.ts';
import { stepThrough, TIERS } from '../support/stepping.ts';

export default async function main([pattern = '']) {
  buildCases();
  for (const { jdk, flags, title } of collectorCases(['G1', 'generational ZGC']))
    for (const [tier, options] of Object.entries(TIERS)) {
      if (!new RegExp(pattern).test(`${tier}, ${title}`)) continue;
      const { places, stale, faults } = await stepThrough(jdk, [...flags, ...options]);
      console.log(`${tier}, ${title}: ${places} places, ${stale} stacks with a stale frame, ${faults.length} faults`);
      for (const fault of faults) console.log(`  ${fault}`);
      if (faults.length > 0 || places === 0) process.exitCode = 1;
    }
}
