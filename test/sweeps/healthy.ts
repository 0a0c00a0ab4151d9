// npm run sweep:healthy [-- COUNT [SERVER...]]: triage must raise nothing above low on snapshots of healthy servers.
import { findingsOfHealthy, HEALTHY } from '../support/healthy.ts';
import { jdksOf } from '../support/jdks.ts';

export default async function sweep([count = 20, ...chosen]) {
  for (const name of chosen.length > 0 ? chosen : Object.keys(HEALTHY)) {
    const results = await findingsOfHealthy(name, jdksOf(HEALTHY[name].major)[0], Number(count));
    const rows = results.flatMap(({ images, rows: own }) => own.map((row) => ({ images, ...row })));
    const alarms = rows.filter(({ severity }) => severity !== 'low');
    const partial = results.filter(({ problems }) => problems.length > 0);
    const kinds = [...new Set(rows.map(({ kind }) => kind))].join(', ') || 'none';
    console.log(
      `${name}: ${results.length} triages, ${alarms.length} alarms, ${partial.length} partial; kinds: ${kinds}`,
    );
    for (const { images, severity, finding } of alarms) console.log(`  ${images}: ${severity} ${finding}`);
    for (const { images, problems } of partial) console.log(`  ${images}: ${problems[0].message}`);
    if (alarms.length + partial.length > 0) process.exitCode = 1;
  }
}
