import { coreAfter, jhsdb } from './fixtures.ts';
import { BARE_NODE, coldspot, compare, expectOutput, measure, report, reportRun, reportTarget } from './measure.ts';

const NAMES = 1_000_000;
/** Writes a row of the same shape for each line, and looks nothing up. */
const BARE_LOOP = `
  const fs = require('node:fs');
  let text = '';
  for (const name of fs.readFileSync(0, 'utf8').split('\\n')) {
    text += JSON.stringify({ name, found: true, address: '0x7f0000000000', table: 'shared', matched: name }) + '\\n';
    if (text.length < 65536) continue;
    fs.writeFileSync(1, text);
    text = '';
  }
  fs.writeFileSync(1, text);`;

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
    const lookUp = (format) => coldspot('symbol', core, '--stdin', '--format', format);
    const commands = [lookUp('table'), lookUp('jsonl'), [process.execPath, '-e', BARE_LOOP]];
    for (const command of commands.slice(1)) expectOutput(measure(command, 1, input), /^\{"name":/);
    // Whoever read the rows would slow the faster of the two most.
    const [table, jsonl, bare] = compare(
      commands.map((command) => ['sh', '-c', '"$@" >/dev/null', 'sh', ...command]),
      5,
      { input },
    );
    for (const [format, { ms }] of Object.entries({ table, jsonl, 'a bare JSON loop': bare }))
      report(`--stdin a second: ${kind}, ${format}`, Math.round((1000 * NAMES) / ms).toLocaleString('en'));
    reportTarget('  jsonl, in bare loops', jsonl.ms / bare.ms, { atMost: 2.5 });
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
