// Seeded corruption of a real image. `npm run corrupt -- COUNT [SEED]` runs it at length.

import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { gunzipSync } from 'node:zlib';
import { expect } from 'vitest';
import { Task } from '../../agent/base/task.ts';
import { cardTableOf } from '../../agent/hotspot/gc/cards/card-table.ts';
import { heapOf } from '../../agent/hotspot/gc/heap.ts';
import { symbolTables } from '../../agent/hotspot/symbols/symbol-table.ts';
import { QUERIES } from '../../src/queries/index.ts';
import { cli, DEMO, scratchFolder } from './cli.ts';
import { fileOffsetOf, withPatchedFile, withVm } from './damage.ts';
import { everyQuery } from './every-query.ts';
import { queryAroundHoles } from './holes.ts';

const MOST_MEMORY = 2 ** 30;

export function randomNumbers(seed) {
  let state = seed;
  return (below) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * below);
  };
}

/** For each part of the image, file ranges to damage. */
function targetsOf(core) {
  return withVm(core, (vm) => {
    const at = (address, length) => [fileOffsetOf(vm, address), length];
    const { memory } = vm;
    const exported = (name) => vm.libjvm.exportedAddress(`gHotSpotVM${name}`);
    const [shared, runtime] = symbolTables(vm, new Task());
    const symbols = [...runtime.walk(new Task())].map(({ address }) => at(address - 8, 16));
    const barrier = vm.statics('BarrierSet').follow('_barrier_set', 'CardTableBarrierSet');
    const old = heapOf(vm).spaces.find(({ role }) => role === 'old');
    const oldGeneration = vm.statics('ParallelScavengeHeap').follow('_old_gen');
    return {
      headers: [
        [0, 64],
        [64, 56 * vm.image.core.segments.length],
        [64 + 56 * vm.image.core.segments.length, 16_000],
        at(vm.libjvm.base, 700),
      ],
      types: [
        ...['Structs', 'Types', 'IntConstants'].map((name) => at(memory.word(exported(name)), 4000)),
        at(memory.word(exported('Structs')), 28_000),
        at(exported('Structs') - 100, 200),
      ],
      symbols: [
        at(shared.buckets.address, 32),
        ...shared.buckets.storage.map((address) => at(address, 40_000)),
        at(runtime.buckets.address, 32),
        ...symbols.slice(0, 4),
      ],
      cards: [at(barrier.pointer('_card_table'), 88), at(cardTableOf(vm).storage.start, 2000)],
      heap: [
        at(old.start, old.top - old.start),
        at(old.start, 100_000),
        at(oldGeneration.pointer('_object_space'), 56),
      ],
    };
  });
}

const answersIn = ({ out }) => out.split('\n').filter(Boolean).map(JSON.parse);

/** Runs every query on each of `count` mutations. Gives the number of answers by exit status, and what went wrong. */
export async function corruptAndQuery(count, seed, onMutation = () => {}) {
  const core = join(scratchFolder(), 'core');
  writeFileSync(core, gunzipSync(readFileSync(DEMO.before)));
  // The demo's collector has no coarsening counters, and that refusal would hide every other status.
  const queries = (await everyQuery(core, 'Shop', 'limits')).filter(([name]) => name !== 'coarsening');
  const askAll = () =>
    cli(['batch', core, '--format', 'jsonl', '--limit', 50], queries.map((words) => words.join(' ')).join('\n'));
  expect(await askAll()).toMatchObject({ status: 0, err: '' });
  const counts = () => cli(['batch', core, '--json'], 'histo --live\nverify');
  const [known] = answersIn(await counts());
  const targets = Object.entries(targetsOf(core));
  const random = randomNumbers(seed);
  const result = { statuses: [0, 0, 0, 0], failures: [], slowestMs: 0 };
  for (let mutation = 0; mutation < count; mutation++) {
    const [part, ranges] = targets[mutation % targets.length];
    const [start, length] = ranges[random(ranges.length)];
    const position = start + random(length);
    const bytes = Array.from({ length: [1, 1, 2, 8][random(4)] }, () => [random(256), random(256), 0, 0xff][random(4)]);
    const label = `mutation ${mutation} of seed ${seed} (${part}): [${bytes}] at ${position}`;
    onMutation(label, result);
    const began = performance.now();
    const { status, err } = await withPatchedFile(core, position, bytes, askAll);
    result.slowestMs = Math.max(result.slowestMs, performance.now() - began);
    result.statuses[status]++;
    const fault =
      /.*internal error.*/.exec(err)?.[0] ?? (process.memoryUsage.rss() > MOST_MEMORY && 'more than 1 GiB in use');
    if (fault) result.failures.push(`${label}: ${fault}`);
    if (part !== 'heap') continue;
    // A changed number cannot be told from a true one. What verify can see, no other answer may pass over.
    const [live, verified] = answersIn(await withPatchedFile(core, position, bytes, counts));
    if (verified?.summary.violations > 0 && live.complete && !isDeepStrictEqual(live.rows, known.rows))
      result.failures.push(`${label}: verify finds a violation, and the live objects are miscounted and complete`);
  }
  rmSync(dirname(core), { recursive: true });
  return result;
}

/** The same for the demo as a heap dump. Most of its bytes are names and values, so half of the damage is aimed at its classes. */
export async function corruptDumpAndQuery(count, seed) {
  const dump = join(scratchFolder(), 'demo.hprof');
  await cli(['hprof', DEMO.before, '-o', dump]);
  const needsNoVm = ([name, ...rest]) =>
    QUERIES.find((query) => query.name === name).needs !== 'vm' &&
    !rest.includes('code') &&
    !rest.includes('arguments');
  const queries = [
    ...(await everyQuery(DEMO.before, 'Shop', 'limits')).filter(needsNoVm),
    ['triage'],
    ['process'],
    ['threads', '--locals'],
  ];
  const askAll = () =>
    cli(['batch', dump, '--format', 'jsonl', '--limit', 50], queries.map((words) => words.join(' ')).join('\n'));
  expect(await askAll()).toMatchObject({ status: 0, err: '' });
  const counts = async () => answersIn(await cli(['histo', dump, '--json']))[0];
  const known = await counts();
  const bytes = readFileSync(dump);
  let firstSegment = bytes.indexOf(0) + 13;
  while (bytes[firstSegment] !== 0x1c) firstSegment += 9 + bytes.readUInt32BE(firstSegment + 5);
  const random = randomNumbers(seed);
  const result = { statuses: [0, 0, 0, 0], failures: [], slowestMs: 0 };
  for (let mutation = 0; mutation < count; mutation++) {
    const position = mutation % 2 === 0 ? random(bytes.length - 32) : firstSegment - 30_000 + random(150_000);
    const damage = Array.from(
      { length: [1, 2, 8, 32][random(4)] },
      () => [random(256), random(256), 0, 0xff][random(4)],
    );
    const label = `mutation ${mutation} of seed ${seed} (dump): [${damage}] at ${position}`;
    const began = performance.now();
    const [{ status, err }, counted] = await withPatchedFile(dump, position, damage, async () => [
      await askAll(),
      await counts(),
    ]);
    result.slowestMs = Math.max(result.slowestMs, performance.now() - began);
    result.statuses[status]++;
    const fault =
      /.*internal error.*/.exec(err)?.[0] ??
      (counted?.complete &&
        counted.summary.instances !== known.summary.instances &&
        'objects are lost, and the answer is complete');
    if (fault) result.failures.push(`${label}: ${fault}`);
    if (process.memoryUsage.rss() > MOST_MEMORY) result.failures.push(`${label}: more than 1 GiB in use`);
  }
  rmSync(dirname(dump), { recursive: true });
  return result;
}

export async function leaveHoles(count, seed) {
  const queries = await everyQuery(DEMO.before, 'Shop', 'limits');
  return queryAroundHoles(
    DEMO.before,
    queries.filter(([name]) => name !== 'coarsening'),
    count,
    randomNumbers(seed),
  );
}

export default async function main([count = 10_000, seed = 1]) {
  let shown = 0;
  const result = await corruptAndQuery(Number(count), Number(seed), (label, { failures, slowestMs }) => {
    for (; shown < failures.length; shown++) console.log(`FAILED ${failures[shown]}`);
    console.log(`${label}; slowest so far ${Math.round(slowestMs)} ms`);
  });
  const holes = await leaveHoles(Math.ceil(count / 5), Number(seed));
  const dumps = await corruptDumpAndQuery(Math.ceil(count / 5), Number(seed));
  console.log(result, holes, dumps);
  process.exitCode = [result, holes, dumps].some(({ failures }) => failures.length > 0) ? 1 : 0;
}
