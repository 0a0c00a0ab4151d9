// `npm run sweep:steps -- [PATTERN]` checks a thread's stack, and the heap, at each instruction of calls, allocations and stores.
import { buildCases } from '../support/cases.ts';
import { collectorCases } from '../support/jdks.ts';
import { checkHeap, checkStack, stepThrough, TIERS } from '../support/stepping.ts';

const CHECKS = [
  ['stack', checkStack, ['G1', 'generational ZGC']],
  ['heap', checkHeap, ['Serial', 'Parallel', 'G1']],
];

export default async function main([pattern = '']) {
  buildCases();
  for (const [subject, check, collectors] of CHECKS)
    for (const { jdk, flags, title } of collectorCases(collectors))
      for (const [tier, options] of Object.entries(TIERS)) {
        const name = `${subject}, ${tier}, ${title}`;
        if (!new RegExp(pattern).test(name)) continue;
        const { places, doubtful, faults } = await stepThrough(jdk, [...flags, ...options], check);
        console.log(`${name}: ${places} places, ${doubtful} answers that state a doubt, ${faults.length} faults`);
        for (const fault of faults) console.log(`  ${fault}`);
        if (faults.length > 0 || places === 0) process.exitCode = 1;
      }
}
