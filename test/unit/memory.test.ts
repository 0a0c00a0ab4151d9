import fc from 'fast-check';
import { Volume } from 'memfs';
import { describe, expect, test } from 'vitest';
import { hex, parseAddress } from '../../agent/base/address.ts';
import { ImageError } from '../../agent/base/errors.ts';
import { PF_ZERO_TAIL } from '../../agent/process/core-memory.ts';
import { resolveInside } from '../../agent/process/file-search.ts';
import { coreBytes, imageOf, libraryBytes } from '../support/synthetic.ts';

const SEEDED = { seed: 20, numRuns: 200 };
const BASE = 0x7f12_3456_0000;
const failure = (kind, text = '') => expect.objectContaining({ kind, message: expect.stringContaining(text) });

describe('the ELF reader', () => {
  const parts = fc.array(fc.uint8Array({ minLength: 1, maxLength: 9000, size: 'max' }), { minLength: 1, maxLength: 6 });

  test('reads any range of adjoining segments, in any file order', () =>
    fc.assert(
      fc.property(parts, fc.nat(), fc.nat(), (contents, from, length) => {
        const whole = Buffer.concat(contents);
        let address = BASE;
        const segments = contents.map((data) => {
          address += data.length;
          return { address: address - data.length, data };
        });
        const start = from % whole.length;
        const end = start + (length % (whole.length - start + 1));
        expect(
          imageOf(coreBytes(segments.reverse()))
            .memory.bytes(BASE + start, end - start)
            .equals(whole.subarray(start, end)),
        ).toBe(true);
      }),
      { ...SEEDED, numRuns: 50 },
    ));

  test('meets any damage to headers and notes with an image error', () => {
    const core = coreBytes(
      [{ address: BASE, data: Buffer.alloc(64, 1) }],
      [{ start: BASE, end: BASE + 4096, fileOffset: 0, path: '/lib.so' }],
    );
    const outcomes = new Set();
    fc.assert(
      fc.property(fc.array(fc.tuple(fc.nat(460), fc.nat(255)), { maxLength: 6 }), (changes) => {
        const damaged = Buffer.from(core);
        for (const [at, value] of changes) damaged[at] = value;
        try {
          outcomes.add(imageOf(damaged).memory.u8(BASE));
        } catch (error) {
          expect(error).toBeInstanceOf(ImageError);
          outcomes.add(error.kind);
        }
      }),
      { ...SEEDED, numRuns: 2000 },
    );
    expect([...outcomes]).toEqual(expect.arrayContaining([1, 'corrupt', 'bad-input', 'truncated', 'unsupported']));
  });

  test('says when segments overlap, and lets none hide those after it', () => {
    const page = (value) => Buffer.alloc(4096, value);
    const { memory, problems } = imageOf(
      coreBytes([
        { address: 0x1000, data: page(1) },
        { address: 0x2000, data: page(2), size: 0x9000, flags: 6 | PF_ZERO_TAIL },
        { address: 0x4000, data: page(4) },
      ]),
    );
    expect([0x1000, 0x2000, 0x4000].map((address) => memory.u8(address))).toEqual([1, 2, 4]);
    expect(problems).toEqual([failure('corrupt', 'overlap at 0x4000')]);
  });

  test('refuses a snapshot of a later format', () => {
    const note = { owner: 'COLDSPOT', type: 0x43530001, data: Buffer.from([9, 0, 0, 0]) };
    expect(() => imageOf(coreBytes([], [], undefined, [note]))).toThrow(failure('unsupported', 'upgrade coldspot'));
  });
});

test('a failed read says why, and never gives zeros', () => {
  const page = Buffer.alloc(4096, 7);
  const core = coreBytes([
    { address: 0x1000, size: 4096 },
    { address: 0x3000, data: page, size: 8192, flags: 6 | PF_ZERO_TAIL },
    { address: 0x8000, data: page },
  ]);
  const { memory, problems } = imageOf(core.subarray(0, core.length - 100));
  expect(() => memory.u8(0x1000)).toThrow(failure('not-dumped'));
  expect(() => memory.u8(0x2000)).toThrow(failure('unmapped', '0x2000'));
  expect([memory.u8(0x3fff), memory.u8(0x4000), memory.u8(0x8000)]).toEqual([7, 0, 7]);
  expect(() => memory.word(0x8ff8)).toThrow(failure('truncated'));
  expect(() => memory.word(0x4ffc)).toThrow(failure('unmapped', '0x5000'));
  expect(problems).toEqual([failure('truncated', '100 of')]);
});

describe('a page that was not dumped', () => {
  const read = (mapped, files, locations, path = '/jdk/lib/server/lib.so') => {
    const core = coreBytes(
      [{ address: BASE, data: mapped.subarray(0, 4096), size: 8192 }],
      [{ start: BASE, end: BASE + 8192, fileOffset: 0, path }],
    );
    return imageOf(core, files, locations).memory.cString(BASE + 4096);
  };
  const right = libraryBytes('abcd0123', 'right');

  test('comes from the file, wherever it now is', () => {
    expect(read(right, { '/jdk/lib/server/lib.so': right })).toBe('right');
    expect(read(right, { '/new/lib/server/lib.so': right }, { javaHome: '/new' })).toBe('right');
    expect(read(right, { '/root/jdk/lib/server/lib.so': right }, { sysroot: '/root' })).toBe('right');
  });

  test('never comes from another build, or from a file that cannot be checked', () => {
    expect(() => read(right, { '/jdk/lib/server/lib.so': libraryBytes('abcd0124', 'wrong') })).toThrow(
      failure('file-missing', 'build ID abcd0123'),
    );
    expect(() => read(libraryBytes('', 'right'), { '/jdk/lib/server/lib.so': right })).toThrow(
      failure('file-missing', 'another build'),
    );
    expect(() => read(Buffer.alloc(4096), { '/secret': 'x'.repeat(8192) }, {}, '/secret')).toThrow(
      failure('file-missing', 'nothing to check'),
    );
  });

  test('never comes from outside the sysroot', () => {
    expect(() => read(right, { '/lib.so': right, '/root/keep': '' }, { sysroot: '/root' }, '/../lib.so')).toThrow(
      failure('file-missing'),
    );
    const fs = Volume.fromJSON({ '/root/a/file': '' });
    for (const [target, link] of [
      ['/a', 'absolute'],
      ['../../../a', 'a/up'],
      ['loop', 'loop'],
    ])
      fs.symlinkSync(target, `/root/${link}`);
    expect(['/absolute/file', '/a/up/file', '/loop'].map((path) => resolveInside(fs, '/root', path))).toEqual([
      '/root/a/file',
      '/root/a/file',
      undefined,
    ]);
  });
});

test('addresses are read as people paste them, and printed exactly', () => {
  for (const text of [
    '0x7f00ab',
    '0X7F00AB',
    '7f00ab',
    ' 0x00000000007f00ab\r',
    '<0x7f00ab>',
    '[0x7f00ab]',
    '0x7f00ab:',
    '[LShop$Product;@0x7f00ab,',
  ])
    expect(parseAddress(text)).toBe(0x7f00ab);
  for (const text of ['', '0x', 'heap', 'Shop@7f00ab', '-8', '0xffffffffff600000'])
    expect(() => parseAddress(text)).toThrow(failure('bad-input'));
  fc.assert(
    fc.property(fc.maxSafeNat(), (value) => hex(value) === `0x${value.toString(16)}`),
    SEEDED,
  );
});
