import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { Batch } from '../../agent/hotspot/heap/walk/batch.ts';
import { OBJECT_COUNT, WINDOW } from '../../agent/hotspot/heap/walk/kernels/memory-map.ts';
import { WriterThread } from '../../agent/io/writer-thread.ts';
import { ClassTally } from '../../agent/java/tally.ts';
import { PROGRAM } from '../support/cli.ts';

const LAYOUTS = [
  { klassOffset: 8, klassShift: 0, klasses: {}, arrayLengthOffset: 12, alignment: 8, referenceSize: 4 },
  { klassOffset: 4, klassShift: 10, klasses: {}, arrayLengthOffset: 8, alignment: 8, referenceSize: 4 },
  { klassOffset: 8, klassShift: 0, arrayLengthOffset: 16, alignment: 32, referenceSize: 8 },
];

/** Odd ids are arrays. */
const classOf = ({ arrayLengthOffset }, id) => ({
  id,
  isLoaded: true,
  isArray: id % 2 === 1,
  kind: id % 2 === 1 ? 'primitiveArray' : 'instance',
  elementShift: (id >> 1) % 4,
  baseSize: arrayLengthOffset + (id % 2 === 1 ? 4 : 4 * (id % 14)),
});

/** Writes a header, and gives the size of its object. */
function putHeader({ view, objects: { layout } }, at, type, length) {
  const { klassOffset, klassShift, klasses, arrayLengthOffset, alignment } = layout;
  // Below the class, a compact header has bits that differ from object to object.
  view.setUint32(at + klassOffset, ((type.id + 1) << klassShift) | (at % 2 ** klassShift), true);
  if (!klasses) view.setUint32(at + klassOffset + 4, 0x7f00, true);
  if (type.isArray) view.setUint32(at + arrayLengthOffset, length, true);
  return alignment * Math.ceil((type.baseSize + (type.isArray ? length << type.elementShift : 0)) / alignment);
}

/** Fills a window with objects. The elements of its arrays are the headers of small objects, which mislead a guess. */
function windowOf(layout, shapes) {
  const batch = new Batch({ layout }, {});
  const objects = [];
  for (let at = 0, turn = 0; at < WINDOW - 40_000; turn++) {
    const [id, length] = shapes[turn % shapes.length];
    const type = classOf(layout, id);
    const size = putHeader(batch, at, type, length);
    for (let inside = at + 32; inside + 32 <= at + size; ) inside += putHeader(batch, inside, classOf(layout, 2), 0);
    batch.kernels.cacheClass(at, type);
    objects.push([at, id, size]);
    at += size;
  }
  return { batch, objects, end: objects.at(-1)[0] + objects.at(-1)[2] };
}

const parsed = ({ kernels, offsets, classIds, sizes }) =>
  Array.from({ length: kernels.get(OBJECT_COUNT) }, (_, index) => [offsets[index], classIds[index], sizes[index]]);

const windows = fc.tuple(
  fc.constantFrom(...LAYOUTS),
  fc
    .array(fc.tuple(fc.nat(30), fc.oneof(fc.nat(20), fc.nat(4000))), { minLength: 1, maxLength: 40 })
    .map((shapes) => [[2, 0], ...shapes]),
);

test('a window is parsed whole, whatever its arrays hold, and only as far as a bad header', () => {
  fc.assert(
    fc.property(windows, fc.nat(), ([layout, shapes], choice) => {
      const { batch, objects, end } = windowOf(layout, shapes);
      expect(batch.kernels.run.parseObjects(0, end, end)).toBe(end);
      expect(`${parsed(batch)}`).toBe(`${objects}`);

      const bad = choice % objects.length;
      const [at, id] = objects[bad];
      // An unknown class, or a negative length.
      putHeader(batch, at, classOf(layout, id % 2 === 1 ? id : 1000), 2 ** 32 - 1);
      batch.kernels.set(OBJECT_COUNT, 0);
      expect(batch.kernels.run.parseObjects(0, end, end)).toBe(at);
      expect(`${parsed(batch)}`).toBe(`${objects.slice(0, bad)}`);
    }),
    { seed: 3, numRuns: 100 },
  );
});

test('only the marked objects are parsed, and a mark inside one is ignored', () => {
  fc.assert(
    fc.property(windows, fc.nat(31), ([layout, shapes], lead) => {
      const { batch, objects, end } = windowOf(layout, shapes);
      const live = objects.filter((_, index) => index % 3 !== 1);
      const shift = Math.log2(layout.alignment);
      for (const [at, , size] of live)
        for (const bit of [at >> shift, (at + size - 1) >> shift].map((each) => each + lead))
          batch.marks[bit >> 5] |= 1 << bit;
      batch.kernels.run.parseMarked(0, end, end, -lead << shift, shift);
      expect(`${parsed(batch)}`).toBe(`${live}`);
    }),
    { seed: 4, numRuns: 50 },
  );
});

test('the cache of classes takes more of them than it has room for', () => {
  const [layout] = LAYOUTS;
  const batch = new Batch({ layout }, {});
  let wrong = 0;
  for (let id = 0; id < 200_000; id++) {
    const type = classOf(layout, id);
    const size = putHeader(batch, 0, type, 1);
    batch.kernels.cacheClass(0, type);
    batch.kernels.set(OBJECT_COUNT, 0);
    if (batch.kernels.run.parseObjects(0, 1, 256) !== size || batch.classIds[0] !== id) wrong++;
  }
  expect(wrong).toBe(0);
});

test('a tally counts sizes beyond 32 bits, and starts again from nothing', () => {
  const tally = new ClassTally(3);
  const count = 5001;
  const classIds = Int32Array.from({ length: count }, (_, index) => (index === 0 ? 0 : 2));
  for (const size of [2 ** 34 + 8, 16]) {
    const triples = [];
    tally.add({ count, classIds, sizes: new Float64Array(count).fill(size) });
    tally.moveInto(triples);
    const totals = [0, 0, 0, 0, 0, 0];
    for (let at = 0; at < triples.length; at += 3)
      for (const part of [0, 1]) totals[2 * triples[at] + part] += triples[at + 1 + part];
    expect(totals).toEqual([1, size, 0, 0, 5000, 5000 * size]);
  }
});

function writeInThread(path, pieces) {
  const fd = openSync(path, 'w');
  let written = 0;
  const thread = new WriterThread(fd, (length) => {
    written += length;
  });
  try {
    for (const piece of pieces) thread.write(piece);
    thread.finish();
    return written;
  } finally {
    thread.close();
    closeSync(fd);
  }
}

test('a thread writes pieces of any size in order, and passes its failure on', () => {
  const folder = mkdtempSync(join(tmpdir(), 'writer-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const pieces = [3, 0, 9_000_001, 1 << 21, 77, 12_345_678].map((size, index) => Buffer.alloc(size, `piece ${index}`));
  const digest = (bytes) => createHash('sha1').update(bytes).digest('hex');
  expect(writeInThread(join(folder, 'file'), pieces)).toBe(Buffer.concat(pieces).length);
  expect(digest(readFileSync(join(folder, 'file')))).toBe(digest(Buffer.concat(pieces)));
  expect(() => writeInThread('/dev/full', pieces)).toThrow(expect.objectContaining({ code: 'ENOSPC' }));
});

test('under a limit on addresses, the error names a remedy that works', () => {
  const histo = (NODE_OPTIONS) =>
    spawnSync(
      'sh',
      ['-c', 'ulimit -v 4000000; exec "$@"', 'sh', process.execPath, PROGRAM, 'histo', 'images/after.core.gz'],
      {
        encoding: 'utf8',
        env: { ...process.env, NODE_OPTIONS },
      },
    );
  const { status, stderr } = histo('');
  expect(status).toBe(2);
  expect(histo(/NODE_OPTIONS=(\S+)/.exec(stderr)[1]).stdout).toContain('Shop$Session');
});
