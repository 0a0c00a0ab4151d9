// `npm run sweep:scale` runs every query, with all of its rows, on large images and with a JavaScript heap of 512 MB.
import { spawnSync } from 'node:child_process';
import { buildCases, withCase } from '../support/cases.ts';
import { ask, PROGRAM } from '../support/cli.ts';
import { everyQuery } from '../support/every-query.ts';
import { buildWorkload, jdksOf } from '../support/jdks.ts';
import { withJvm } from '../support/jvm.ts';

const PATIENCE_MS = 900_000;
const LISTINGS = (jvm, image, className) => [
  ['threads', '--group'],
  ['why', '--class', className],
  ['objects', '--class', className, '--format', 'table'],
  ['objects', '--class', className],
  ['retained'],
  ['hprof', '-o', jvm.path('hprof'), '--live', '--force'],
  ['diff', image, '--live'],
];

function measure(image, [name, ...words]) {
  const start = performance.now();
  const command = ['--max-old-space-size=512', PROGRAM, name, image, '--format', 'jsonl', '--limit', 'all', ...words];
  const { status, signal } = spawnSync(process.execPath, command.map(String), {
    stdio: 'ignore',
    timeout: PATIENCE_MS,
  });
  const seconds = ((performance.now() - start) / 1000).toFixed(1);
  console.log(`${seconds.padStart(7)} s  exit ${status ?? signal}  ${name} ${words.join(' ')}`);
  return status === 0;
}

async function measureAll(jvm, className) {
  const image = jvm.path('image');
  await ask('snapshot', jvm.pid, '-o', image);
  jvm.child.kill('SIGKILL');
  const queries = [...(await everyQuery(image, 'java.lang.System', 'props')), ...LISTINGS(jvm, image, className)];
  if (!queries.map((words) => measure(image, words)).every(Boolean)) process.exitCode = 1;
}

export default async function main([pattern = '']) {
  buildWorkload();
  buildCases();
  const [jdk] = jdksOf(21);
  const flags = ['-XX:+UseG1GC', '-Xmx3g'];
  const workload = (steps, className) => () =>
    withJvm(jdk, flags, async (jvm) => measureAll(await jvm.run(...steps), className));
  const images = {
    '20 million objects and 5,000 threads': workload(['big 20000000', 'many 5000'], 'Workload$Node'),
    'a list of 50 million nodes': workload(['chain 50000000'], 'java.lang.String'),
    '100,000 virtual threads of 150 frames': () =>
      withCase(jdk, flags, 'ManyVirtual 150', (jvm) => measureAll(jvm, 'java.lang.VirtualThread')),
    'a million owned locks': () =>
      withCase(jdk, flags, 'ManyLocks 1000000', (jvm) => measureAll(jvm, 'java.util.concurrent.locks.ReentrantLock')),
  };
  for (const [title, run] of Object.entries(images).filter(([name]) => name.includes(pattern))) {
    console.log(title);
    await run();
  }
}
