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
    ['-qfc', `stty cols ${columns} rows ${rows}; exec "$NODE" "$PROGRAM" "$CORE" --no-index`, '/dev/null'],
    {
      env: { ...process.env, TERM: 'xterm-256color', NODE: process.execPath, PROGRAM, CORE: core },
    },
  );
  const timeUntil = async (keys, expected) => {
    const began = performance.now();
    const signal = AbortSignal.timeout(30_000);
    child.stdin.write(keys);
    for (let seen = ''; !stripVTControlCharacters(seen).includes(expected); )
      seen += await once(child.stdout, 'data', { signal }).catch(() => {
        throw new Error(
          `The inspector did not show "${expected}", but:\n${stripVTControlCharacters(seen).slice(-2000)}`,
        );
      });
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
  const core = await coreWithObjects(20, 'G1', 'deadlock');
  const node = measure(BARE_NODE, 11);
  const starts = [];
  for (let run = 0; run < 7; run++)
    starts.push(
      await onTerminal(core, 160, 48, async (timeUntil) => [
        await timeUntil('', 'quit'),
        await timeUntil('', 'deadlocked'),
      ]),
    );
  const first = median(starts.map(([frame]) => frame));
  report('first frame', duration(first));
  reportTarget('  in bare Node starts', first / node.ms, { atMost: 10 });
  reportTarget('a deadlock is shown, in ms', median(starts.map(([frame, found]) => frame + found)), { atMost: 1000 });

  const timesOf = await onTerminal(core, 160, 48, async (timeUntil) => {
    const timed = async (count, press) => {
      const times = [];
      for (let index = 1; index <= count; index++) {
        await setTimeout(70);
        times.push(await press(index));
      }
      return times;
    };
    // The findings walk the heap several times, which outlasts the typing.
    await timeUntil('', 'Still looking');
    await timeUntil('F', 'find: ▏');
    const typing = await timed(40, (index) => timeUntil('x', 'x'.repeat(index)));
    await timeUntil('\x1b', 'next view');
    await timeUntil(':symbols\r', ' 1 of ');
    const down = await timed(40, (index) => timeUntil('j', ` ${index + 1} of `));
    const paging = await timed(20, (index) => timeUntil('\x06', ` ${41 + 42 * index} of `));
    return { 'typing during a walk': typing, 'the next row': down, 'the next page': paging };
  });
  for (const [key, times] of Object.entries(timesOf)) {
    report(`a key at 160x48: ${key}`, `median ${duration(median(times))}`);
    reportTarget('  the slowest, in ms', Math.max(...times), { atMost: 25 });
  }
}
