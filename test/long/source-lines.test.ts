// Source lines from DWARF, against gdb, for every address of a small C++ library.
import { execFileSync } from 'node:child_process';
import { copyFileSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { afterEach, beforeAll, describe, expect, test, vi } from 'vitest';
import { scratchFolder } from '../support/cli.ts';
import { addressesOf, buildLibrary, readSources, withElf } from '../support/debug-files.ts';
import { askGdb } from '../support/gdb-code.ts';

const scratch = (name) => join(scratchFolder(), name);
const objcopy = (...words) => execFileSync('objcopy', words);
const placesOf = (sources) => sources.map(({ places }) => places.join(' '));
const namesIn = (sources) => new Set(sources.flatMap(({ names }) => names));
const sectionOf = (path, name) => withElf(path, (elf) => elf.namedSections().get(name));

afterEach(() => vi.unstubAllEnvs());

test.each([
  { title: 'DWARF 5', flags: ['-g'] },
  { title: 'DWARF 4, compressed in the old way', flags: ['-gdwarf-4'], change: '--compress-debug-sections=zlib-gnu' },
  { title: '64-bit DWARF, with zstd', flags: ['-g', '-gdwarf64'], change: '--compress-debug-sections=zstd' },
  { title: 'no index', flags: ['-g'], change: '--remove-section=.debug_aranges' },
  {
    title: 'dropped functions',
    flags: ['-g', '-ffunction-sections', '-fvisibility-inlines-hidden', '-Wl,--gc-sections'],
  },
  ...['zlib', 'zstd'].map((compression) => ({
    title: `units that refer to each other, in a section too large to keep, with ${compression}`,
    flags: ['-g', '-flto'],
    isPadded: true,
    change: `--compress-debug-sections=${compression}`,
  })),
])('$title', ({ flags, change, isPadded }) => {
  const library = buildLibrary(scratch('libshop.so'), flags, { isPadded });
  const addresses = addressesOf(library);
  const expected = askGdb([library], { addresses }).sources;
  if (change) objcopy(change, library);
  const { sources, lack } = readSources(library, addresses);
  expect(lack).toBeUndefined();
  expect(placesOf(sources)).toEqual(placesOf(expected));
  expect(Math.max(...sources.map(({ places }) => places.length))).toBeGreaterThan(5);
  expect(namesIn(sources)).not.toContain(undefined);
  expect([...namesIn(sources)].join('\n')).toMatch(/^shop::Basket::total$/m);
});

// Clang gives line 0 to code that belongs to no line. gdb shows the line before it there, and addr2line shows none, as we do.
test.each(['-gdwarf-4', '-gdwarf-5'])("Clang's output with %s", (flag) => {
  const library = buildLibrary(scratch('libshop.so'), [flag], { compiler: 'clang++' });
  const addresses = addressesOf(library);
  const input = addresses.map((address) => address.toString(16)).join('\n');
  const innermost = execFileSync('addr2line', ['-e', library], { input, encoding: 'utf8' }).split('\n');
  const expected = askGdb([library], { addresses }).sources.map(({ places }, index) =>
    (/:[?0]( |$)/.test(innermost[index]) ? ['', ...places.slice(1)] : places).join(' '),
  );
  const { sources, lack } = readSources(library, addresses);
  expect(lack).toBeUndefined();
  expect(placesOf(sources)).toEqual(expected);
  expect([...namesIn(sources)].join('\n')).toMatch(/^shop::Basket::total$/m);
});

describe('one library', () => {
  let [library, addresses, whole, id] = [];
  beforeAll(() => {
    library = buildLibrary(scratch('libshop.so'), ['-g']);
    addresses = addressesOf(library, 37);
    whole = readSources(library, addresses).sources;
    id = withElf(library, (elf) => elf.buildId());
  });

  function split(from = library) {
    const [stripped, debug] = [scratch('libshop.so'), scratch('debug')];
    objcopy('--strip-debug', from, stripped);
    objcopy('--only-keep-debug', '--compress-debug-sections', from, debug);
    return { stripped, debug };
  }

  function move(from, to) {
    mkdirSync(dirname(to), { recursive: true });
    renameSync(from, to);
  }

  test("a debug file is found by its build ID, under a sysroot and in debuginfod's cache", () => {
    const { stripped, debug } = split();
    const sysroot = scratchFolder();
    expect(readSources(stripped, addresses).lack).toContain(`debuginfod-find debuginfo ${id}`);
    const installed = join(sysroot, `usr/lib/debug/.build-id/${id.slice(0, 2)}/${id.slice(2)}.debug`);
    move(debug, installed);
    expect(readSources(stripped, addresses, { sysroot })).toEqual({ sources: whole });
    vi.stubEnv('XDG_CACHE_HOME', sysroot);
    move(installed, join(sysroot, 'debuginfod_client', id, 'debuginfo'));
    expect(readSources(stripped, addresses)).toEqual({ sources: whole });
  });

  test('a debug file is found by the name that the library gives', () => {
    const { stripped, debug } = split();
    objcopy(`--add-gnu-debuglink=${debug}`, stripped);
    move(debug, join(dirname(stripped), '.debug/debug'));
    expect(readSources(stripped, addresses)).toEqual({ sources: whole });
  });

  test('the debug file of another build is not used', () => {
    const { stripped } = split();
    move(split(buildLibrary(scratch('other.so'), ['-g', '-O1'])).debug, `${stripped}.debug`);
    const { sources, lack } = readSources(stripped, addresses);
    expect([new Set(placesOf(sources)), lack]).toEqual([new Set(['']), expect.stringContaining('is missing')]);
  });

  test('what dwz has moved to a common file is read there, and without that only names are lost', () => {
    const [first, second, common] = ['one.so', 'two.so', 'common'].map(scratch);
    for (const copy of [first, second]) copyFileSync(library, copy);
    execFileSync('dwz', ['-m', common, first, second]);
    expect(readSources(first, addresses)).toEqual({ sources: whole });
    rmSync(common);
    const { sources, lack } = readSources(first, addresses);
    expect(placesOf(sources)).toEqual(placesOf(whole));
    expect([namesIn(sources).has(undefined), lack]).toEqual([true, expect.stringContaining(common)]);
  });

  /** The answers from a copy with some bytes changed: how many are lost, and those that are there and differ. */
  function afterDamage(from, damage) {
    const bytes = readFileSync(from);
    const copy = `${from}.damaged`;
    writeFileSync(copy, damage(bytes) ?? bytes);
    const { sources, lack } = readSources(copy, addresses);
    const changed = sources.filter((each, index) => JSON.stringify(each) !== JSON.stringify(whole[index]));
    return { lack, lost: changed.length, wrong: changed.filter(({ places }) => places.some(Boolean)) };
  }

  const SECTIONS = ['info', 'abbrev', 'line', 'line_str', 'str', 'rnglists', 'aranges'].map((name) => `.debug_${name}`);
  const changes = fc.record({
    section: fc.constantFrom(...SECTIONS),
    at: fc.nat(),
    bytes: fc.uint8Array({ minLength: 1, maxLength: 40 }),
  });
  const overwriting =
    (path, { section, at, bytes }) =>
    (file) => {
      const { offset, size } = sectionOf(path, section);
      file.set(bytes.subarray(0, size - (at % size)), offset + (at % size));
    };

  test('no damage to compressed sections gives a wrong line', () => {
    const packed = scratch('packed.so');
    objcopy('--compress-debug-sections', library, packed);
    fc.assert(
      fc.property(changes, (change) => {
        const { lack, lost, wrong } = afterDamage(packed, overwriting(packed, change));
        expect(wrong).toEqual([]);
        if (lost > 0) expect(lack).toMatch(/is damaged|cannot be read/);
      }),
      { numRuns: 150 },
    );
  });

  // Plain sections have no checksum, so a changed number can be one that a compiler might have written.
  test('no damage to plain sections is more than a lack of lines, or other ones', () => {
    let noticed = 0;
    fc.assert(
      fc.property(changes, (change) => {
        if (afterDamage(library, overwriting(library, change)).lack) noticed++;
      }),
      { numRuns: 300 },
    );
    expect(noticed).toBeGreaterThan(30);
  });

  test.each(
    ['.debug_info', '.debug_abbrev', '.debug_line'].flatMap((name) => [0, 0x5a, 0xff].map((byte) => [name, byte])),
  )('a block of %s that is filled with %i costs lines, and makes none wrong', (name, byte) => {
    const { offset, size } = sectionOf(library, name);
    const start = offset + (size >> 2);
    const { lack, wrong } = afterDamage(library, (file) => void file.fill(byte, start, start + 512));
    expect([lack, wrong]).toEqual([expect.stringContaining('is damaged'), []]);
  });
});
