// `npm run sweep:pauses -- [registers|signals] [COUNT]` makes many rounds of the checks in test/support/pauses.ts.
import { buildCases } from '../support/cases.ts';
import { collectorCases, jdksOf } from '../support/jdks.ts';
import { afterPausesOfSignals, killing, registerFaults, snapshotting } from '../support/pauses.ts';

function report(title, result, isRight) {
  console.log(`${isRight ? 'ok' : 'FAILED'}, ${title}: ${JSON.stringify(result)}`);
  if (!isRight) process.exitCode = 1;
}

const SWEEPS = {
  /** Each collector, on the newest of these JDKs that has it. */
  async registers(count = 50) {
    for (const each of new Map(
      collectorCases(undefined, jdksOf(8, 21, 25)).map((one) => [one.collector, one]),
    ).values()) {
      const faults = await registerFaults(each, count);
      report(`${count} snapshots, ${each.title}`, faults, faults.length === 0);
    }
  },
  async signals(count = 1000) {
    const cases = collectorCases(['G1'], jdksOf(8, 25));
    for (const each of cases) {
      for (const [what, pause, rounds] of [
        ['snapshots', snapshotting, count / cases.length],
        ['kills', killing, count / cases.length / 5],
      ]) {
        const result = await afterPausesOfSignals(each, pause(rounds));
        report(
          `${rounds} ${what}, ${each.title}`,
          result,
          result.goesOn && result.wrong + result.failures.length === 0,
        );
      }
    }
  },
};

export default async function main([name, count]) {
  buildCases();
  for (const sweep of name ? [SWEEPS[name]] : Object.values(SWEEPS)) await sweep(count && Number(count));
}
