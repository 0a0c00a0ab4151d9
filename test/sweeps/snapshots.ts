// `npm run sweep:snapshots -- COUNT [PATTERN]` checks snapshots of a busy JVM, spread over the JDKs and collectors.
import { copyFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { checkBusyImage } from '../support/busy.ts';
import { buildCases, withCase } from '../support/cases.ts';
import { json } from '../support/cli.ts';
import { collectorCases } from '../support/jdks.ts';

export default async function main([count = 300, pattern = '']) {
  buildCases();
  const cases = collectorCases().filter(
    ({ title, collector }) => collector !== 'Epsilon' && new RegExp(pattern).test(title),
  );
  const totals = { snapshots: 0, faulty: 0, partial: 0, partialBy: {} };
  for (const [index, { jdk, flags, title }] of cases.entries()) {
    // C1's code leaves a monitor through a stub, and C2's does not.
    const tier = index % 2 === 0 ? [] : ['-XX:TieredStopAtLevel=1'];
    await withCase(jdk, [...flags, ...tier], 'Busy', async (jvm) => {
      const image = jvm.path('image');
      for (; totals.snapshots < ((index + 1) * count) / cases.length; totals.snapshots++) {
        await json('snapshot', jvm.pid, '-o', image, '--force');
        jvm.child.kill('SIGSTOP');
        const { faults, partial } = await checkBusyImage(image);
        jvm.child.kill('SIGCONT');
        for (const [kind, message] of partial) {
          totals.partialBy[kind] = (totals.partialBy[kind] ?? 0) + 1;
          console.log(`partial, ${title}: ${message}`);
        }
        if (partial.length > 0) totals.partial++;
        if (faults.length === 0 && !partial.some(([kind]) => kind === 'bad-header')) continue;
        const kept = join(tmpdir(), `coldspot-sweep-${process.pid}-${totals.snapshots}`);
        copyFileSync(image, kept);
        console.log(`${faults.length > 0 ? 'FAILED' : 'kept'}, ${title}, as ${kept}`, faults.slice(0, 3).join('\n'));
        if (faults.length > 0) totals.faulty++;
      }
    });
  }
  console.log(totals);
  process.exitCode = totals.faulty > 0 ? 1 : 0;
}
