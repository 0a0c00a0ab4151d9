// `npm run sweep:exits -- COUNT [IMAGE…]` runs the built program with one command after another. Each run must end.
import { execFile } from 'node:child_process';
import { PROGRAM, VERSION_1 } from '../support/cli.ts';
import { everyQuery } from '../support/every-query.ts';

const PATIENCE_MS = 120_000;

export default async function main([count = 1000, ...others]) {
  const commands = [];
  for (const image of [VERSION_1.before, VERSION_1.after, ...others]) {
    for (const [name, ...words] of await everyQuery(image, 'java.lang.System', 'props'))
      commands.push([name, image, ...words]);
  }
  const endings = {};
  let next = 0;
  const runner = async () => {
    while (next < Number(count)) {
      const format = ['table', 'json', 'csv'][Math.floor(next / commands.length) % 3];
      const words = [PROGRAM, ...commands[next++ % commands.length], '--format', format];
      const error = await new Promise((done) =>
        execFile(process.execPath, words, { timeout: PATIENCE_MS, maxBuffer: 1 << 30 }, done),
      );
      const ending = error?.signal ? 'never ended' : `exit ${error?.code ?? 0}`;
      endings[ending] = (endings[ending] ?? 0) + 1;
      if (error?.signal) console.log(`FAILED: ${words.slice(1).join(' ')}`);
    }
  };
  await Promise.all([runner(), runner()]);
  console.log(endings);
  process.exitCode = 'never ended' in endings ? 1 : 0;
}
