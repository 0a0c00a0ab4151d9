import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { demangle } from '../../agent/formats/elf/demangle.ts';
import { program, VERSION_1 } from '../support/cli.ts';
import { jdks } from '../support/jdks.ts';

test.each([
  ['_ZN9G1CardSet14_coarsen_statsE', 'G1CardSet::_coarsen_stats'],
  ['_ZL14Unsafe_PutLongP7JNIEnv_P8_jobjectS2_ll', 'Unsafe_PutLong'],
  ['_ZNK7oopDesc4sizeEv', 'oopDesc::size'],
  ['_ZN19RehashableHashtableIP6SymbolL10MemoryType9EE5_seedE', 'RehashableHashtable<...>::_seed'],
  ['_ZN6ThreadD2Ev', 'Thread::~Thread'],
  ['_ZTV13InstanceKlass', 'vtable for InstanceKlass'],
  ['_ZN5FieldplERKS_', 'Field::operator+'],
  ['_ZN5FieldlsERKS_', 'Field::operator<<'],
  ['_Z!', '_Z!'],
  ['abort', 'abort'],
])('%s is shown as %s', (symbol, name) => expect(demangle(symbol)).toBe(name));

test('whatis names a template instance', () => {
  const { rows } = JSON.parse(program(['whatis', VERSION_1.before, '0x7fbe00d9a260', '--json']).stdout);
  expect(rows.at(-1)).toMatchObject({ kind: 'native symbol', name: expect.stringMatching(/^\w.*<\.\.\.>/) });
});

const output = (command, words, input) =>
  execFileSync(command, words, { input, encoding: 'utf8', maxBuffer: 1 << 28 })
    .trim()
    .split('\n');

/** The words of a name outside all brackets, which the two demanglers spell alike. */
function outline(name) {
  let rest = name
    .replace(/ \[clone .*/, '')
    .replace(/operator(\(\)|[<>=-]+)/g, (text) => Buffer.from(text).toString('hex'));
  for (let before; before !== rest; ) [before, rest] = [rest, rest.replace(/<[^<>()]*>|\([^<>()]*\)/g, '')];
  return rest.replace(/\bconst\b|\s/g, '');
}

test.each(jdks)("every name in libjvm is c++filt's: $name", ({ home }) => {
  const [libjvm] = output('find', [home, '-path', '*/server/libjvm.so']);
  const symbols = ['--debug-syms', '--dynamic']
    .flatMap((table) => output('nm', ['--just-symbols', '--without-symbol-versions', table, libjvm]))
    .filter((symbol) => symbol.startsWith('_Z'));
  const expected = output('c++filt', ['--no-params', '--no-verbose'], symbols.join('\n'));
  const differences = symbols
    .map((symbol, index) => ({ symbol, ours: demangle(symbol), theirs: expected[index] }))
    .filter(({ symbol, ours, theirs }) => theirs !== symbol && outline(ours) !== outline(theirs))
    // The library cannot read a decltype of a nested template's member, and such a name is shown as it is.
    .filter(({ symbol, ours }) => !(ours === symbol && symbol.includes('DtsrN')));
  expect(symbols.length).toBeGreaterThan(0);
  expect(differences.slice(0, 10), `${differences.length} differ`).toEqual([]);
});
