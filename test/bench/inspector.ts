import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';
import { PROGRAM } from '../support/cli.ts';
import { coreWithObjects } from './fixtures.ts';
import { BARE_NODE, duration, measure, median, report, reportTarget } from './measure.ts';

/** Runs the inspector on a pseudo-terminal, and gives `use` a function that types and then times the wait for some text. */
async function onTerminal(core, columns, rows, use) {
  const child = spawn(
    'script',
    ['-qfc', `stty cols ${columns} rows ${rows}; exec "$NODE" "$PROGRAM" "$CORE"`, '/dev/null'],
    {
      env: { ...process.env, TERM: 'xterm-256color', NODE: process.execPath, PROGRAM, CORE: core },
    },
  );
  const timeUntil = async (keys, expected) => {
    const began = performance.now();
    const signal = AbortSignal.timeout(30_000);
    child.stdin.write(keys);
    for (let seen = ''; !stripVTControlCharacters(seen).includes(expected); )
      seen += await once(child.stdout, 'data', { signal });
    return performance.now() - began;
  };
  try {
    return await use(timeUntil);
  } finally {
    child.stdin.write('\x03');
    await once(child, 'exit');
  }
}

export async function inspector() {
  const core = await coreWithObjects(20);
  const node = measure(BARE_NODE, 11);
  const starts = [];
  for (let run = 0; run < 7; run++)
    starts.push(
      await onTerminal(core, 160, 48, async (timeUntil) => [
        await timeUntil('', 'quit'),
        await timeUntil('', 'IN USE'),
      ]),
    );
  const first = median(starts.map(([frame]) => frame));
  report('first frame', duration(first));
  report('the overview, filled in', duration(median(starts.map(([frame, filled]) => frame + filled))));
  reportTarget('  first frame, in bare Node starts', first / node.ms, { atMost: 10 });

  for (const [columns, rows] of [
    [80, 24],
    [160, 48],
  ]) {
    const waits = await onTerminal(core, columns, rows, async (timeUntil) => {
      await timeUntil('', 'IN USE');
      // The dominator screen walks the heap several times, which outlasts the typing.
      await timeUntil('4', 'Esc cancel');
      const times = [await timeUntil(':', ':▏')];
      for (let typed = 'x'; typed.length <= 40; typed += 'x') {
        await setTimeout(70);
        times.push(await timeUntil('x', typed));
      }
      // The walk must still be going on.
      await timeUntil('\x1b', 'Esc cancel');
      return times;
    });
    report(`a key during a walk of 20 million, ${columns}x${rows}`, `median ${duration(median(waits))}`);
    reportTarget('  the slowest, in ms', Math.max(...waits), { atMost: 50 });
  }
}
