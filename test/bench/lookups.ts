import { coreAfter, jhsdb } from './fixtures.ts';
import { BARE_NODE, coldspot, compare, expectOutput, measure, reportRun, reportTarget } from './measure.ts';

const NAMES = 1_000_000;

export async function symbols() {
  const core = await coreAfter('128m');
  const [node, lookup] = compare([BARE_NODE, coldspot('symbol', core, 'java/lang/Object')], 21);
  reportRun('node -e 0', node);
  reportRun('symbol, one name', lookup);
  reportTarget('  in bare Node starts', lookup.ms / node.ms, { atMost: 3 });

  const known = JSON.parse(measure(coldspot('symbols', core, '--json')).output).rows.map(({ name }) => name);
  for (const [kind, pattern] of [
    ['class names', /^[\w$]+(\/[\w$]+)+$/],
    ['symbols of any kind and script', /^.*\S.*$/],
  ]) {
    const names = known.filter((name) => pattern.test(name) && name.isWellFormed());
    const input = Array.from({ length: NAMES }, (_, index) => names[(index * 7919) % names.length]).join('\n');
    const formats = ['table', 'jsonl'];
    const results = compare(
      formats.map((format) => coldspot('symbol', core, '--stdin', '--format', format)),
      3,
      { input },
    );
    for (const [index, { ms }] of results.entries())
      reportTarget(`--stdin a second: ${kind}, ${formats[index]}`, (1000 * NAMES) / ms, {
        atLeast: formats[index] === 'jsonl' ? 600_000 : 300_000,
      });
  }
}

export async function threads() {
  const core = await coreAfter('128m', 'many 5000');
  const [ours, peer] = compare([coldspot('threads', core), jhsdb('jstack', core)], 3);
  for (const result of [ours, peer]) expectOutput(result, /(?:Stacks\.[^"]*"[^"]*"[^"]*?){50}/);
  reportRun('threads, 5,000 of them', ours);
  reportRun('jhsdb jstack', peer);
  reportTarget('  times faster', peer.ms / ours.ms, { atLeast: 15 });

  const mixed = expectOutput(measure(coldspot('threads', core, '--mixed'), 3), /thread_native_entry/);
  // It may stop each stack in the C library, which only makes it faster.
  const mixedPeer = expectOutput(measure(jhsdb('jstack', core, '--mixed')), /"pool-4999"/);
  reportRun('threads --mixed', mixed);
  reportRun('jhsdb jstack --mixed', mixedPeer);
  reportTarget('  times faster', mixedPeer.ms / mixed.ms, { atLeast: 20 });
}
