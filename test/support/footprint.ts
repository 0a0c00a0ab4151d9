import { readFileSync } from 'node:fs';
import { machine } from 'node:os';
import { expect } from 'vitest';
import { ask, rowsBy } from './cli.ts';
import { withJvm } from './jvm.ts';

export const JEMALLOC = `/usr/lib/${machine()}-linux-gnu/libjemalloc.so.2`;

const KB = 1024;
const expectNear = (value, expected, slack, what) =>
  expect(Math.abs(value - expected), `${what}: ${value} and ${expected}`).toBeLessThanOrEqual(slack);

/** The categories add up to the process's size, and little is unknown. */
export async function expectAccounted(image, resident) {
  const { summary, rows } = await ask('footprint', image);
  expectNear(summary.resident, resident, 0.05 * resident, 'resident');
  expect(rowsBy(rows, 'category').unknown.resident).toBeLessThan(0.05 * resident);
  return rowsBy(rows, 'category');
}

async function expectNmt(image, text, categories) {
  const ours = rowsBy((await ask('footprint', image, '--by', 'nmt')).rows, 'category');
  const theirs = [...text.matchAll(/^- +(.+?) \(reserved=(\d+)KB, committed=(\d+)KB/gm)];
  expect(theirs.length).toBeGreaterThan(8);
  for (const [, name, reserved, committed] of theirs) {
    // The command itself allocates, and the VM frees spare arena chunks every few seconds.
    const slack = { 'Arena Chunk': Number.POSITIVE_INFINITY, Thread: 1000 * KB, Internal: 1100 * KB }[name] ?? 80 * KB;
    expectNear(ours[name]?.reserved ?? 0, KB * reserved, slack, `${name}, reserved`);
    expectNear(ours[name]?.committed ?? 0, KB * committed, slack, `${name}, committed`);
  }
  const mapped = (name) => (ours[name] ? ours[name].reserved - ours[name].malloc : 0);
  expect(categories.metaspace.reserved).toBe(mapped('Class') + mapped('Metaspace'));
  expectNear(categories['code-cache'].reserved, mapped('Code'), 64 * KB, 'the code cache');
}

async function expectLoaders(image, text, jdk) {
  const { rows, summary } = await ask('loaders', image);
  const [, classes, chunks, blocks] = /^Total = \d+ +(\d+) +(\d+) +(\d+)/m.exec(text).map(Number);
  // jcmd of 17 prints words.
  const unit = jdk.major === 17 ? 8 : 1;
  expect(summary).toMatchObject({ classes, metaspace: unit * chunks, metaspaceUsed: unit * blocks });
  const each = [...text.matchAll(/^0x\w+ +0x\w+ +0x\w+ +\d+ +(\d+) +\d+ +\S.*(?:\n +\d+ +(\d+) )?/gm)];
  const sizes = each.map(([, own, hidden = 0]) => unit * (Number(own) + Number(hidden)));
  expect(rows.map(({ metaspace }) => metaspace).sort()).toEqual(sizes.sort());
}

const mallocTotal = (xml, type) =>
  Number(new RegExp(`type="${type}"[^>]* size="(\\d+)"`).exec(xml.slice(xml.lastIndexOf('</heap>')))?.[1] ?? 0);

async function expectMalloc(image, xml) {
  const size = (type) => mallocTotal(xml, type);
  const { summary } = await ask('footprint', image, '--by', 'malloc');
  expect([summary.arenas.length, summary.mmapped]).toEqual([xml.match(/<heap /g).length, size('mmap')]);
  expectNear(summary.inUse - summary.mmapped + summary.free, size('current'), 200 * KB, 'the arenas');
  // The command has since freed the megabyte in which it wrote its answer.
  expectNear(summary.free - KB * KB, size('fast') + size('rest'), 100 * KB, 'free');
}

async function expectProcess(image, properties) {
  const { rows, summary } = await ask('process', image);
  const section = (name) => rows.filter((row) => row.section === name);
  const expected = [...properties.matchAll(/^([\w.]+)=(.*)$/gm)].map(([, name, value]) => [
    name,
    value.replace('\\n', '\n').replace(/\\(.)/g, '$1'),
  ]);
  expect(Object.fromEntries(section('properties').map(({ name, value }) => [name, value]))).toEqual(
    Object.fromEntries(expected),
  );
  expect(section('arguments').at(-1)).toMatchObject({ name: 'java_command', value: 'Workload' });
  expect(rowsBy(section('counters'), 'name')['sun.rt.javaCommand'].value).toBe('Workload');
  expect(summary.uptimeSeconds).toBeGreaterThan(0.1);
  expect(section('environment')).toEqual([]);
  expect((await ask('process', image, '--only', 'Environment')).rows).toContainEqual({
    section: 'environment',
    name: 'SECRET',
    value: 'a=b',
  });
}

async function expectEvents(image, text) {
  const { rows } = await ask('events', image);
  expect(rows.some(({ log, message }) => /GC Heap/.test(log) && /Heap after GC/i.test(message))).toBe(true);
  for (const log of ['Classes loaded', 'Compilation events', 'Internal exceptions']) {
    const lines =
      text
        .split(`${log} (`)[1]
        ?.split('\n\n')[0]
        .match(/^Event: .*/gm) ?? [];
    const ours = rows.filter((row) => row.log === log).slice(0, lines.length);
    const theirs = lines.map((line) => /^Event: (\S+)(.*)/.exec(line));
    const textOf = ({ thread, message }) =>
      `${thread ? `Thread 0x${thread.slice(2).padStart(16, '0')} ` : ''}${message.split('\n')[0]}`.trim();
    expect(ours.map(textOf)).toEqual(theirs.map(([, , text]) => text.trim()));
    // jcmd rounds to milliseconds.
    for (const [index, [, seconds]] of theirs.entries()) expectNear(ours[index].seconds, Number(seconds), 0.0006, log);
  }
}

async function expectCode(image, text) {
  const { summary } = await ask('footprint', image, '--by', 'code');
  expectNear(summary.blobs, Number(/total.blobs=(\d+)/.exec(text)[1]), 1, 'blobs');
  const used = [...text.matchAll(/^CodeHeap.* used=(\d+)Kb/gm)].reduce((sum, [, each]) => sum + Number(each), 0);
  expectNear(summary.used, KB * used, 3 * KB, 'code');
}

/** The kernel counts a page of single-generation ZGC in each view that maps it, but divides its share (Pss) among them. */
export function residentOnce(pid) {
  const mappings = readFileSync(`/proc/${pid}/smaps`, 'utf8').matchAll(
    /^\w+-\w+ ([^\n]*).*?^Rss: +(\d+).*?^Pss: +(\d+)/gms,
  );
  return (
    KB * [...mappings].reduce((sum, [, name, all, share]) => sum + Number(name.includes('java_heap') ? share : all), 0)
  );
}

/** Every figure that jcmd can give, of a JVM at rest. */
export const expectMemoryAsJcmd = ({ jdk, flags }) =>
  withJvm(
    jdk,
    [...flags, '-XX:NativeMemoryTracking=summary', '-Xbatch'],
    async (jvm) => {
      const image = jvm.path('image');
      await jvm.run('populate', 'threads', 'define 1', 'gc');
      const offered = jvm.jcmd('help');
      const answer = (command) => (offered.includes(command) ? jvm.jcmd(command) : '');
      // Its first use loads classes, and sets the time zone.
      answer('VM.system_properties');
      const properties = answer('VM.system_properties');
      const freeIn = (xml) => mallocTotal(xml, 'fast') + mallocTotal(xml, 'rest');
      // Every five seconds the VM frees its spare arenas, so the moment must be one between two equal answers.
      const steadyAnswers = async () => {
        const before = answer('System.native_heap_info');
        const answers = [
          'VM.classloader_stats',
          'Compiler.codecache',
          'VM.events',
          'VM.native_memory',
          'System.native_heap_info',
        ].map(answer);
        await jvm.rest();
        await ask('snapshot', jvm.pid, '-o', image, '--force');
        const isSteady = Math.abs(freeIn(answer('System.native_heap_info')) - freeIn(before)) < 100 * KB;
        return isSteady ? answers : steadyAnswers();
      };
      const [loaders, code, events, nmt, malloc] = await steadyAnswers();
      const categories = await expectAccounted(image, residentOnce(jvm.pid));
      await expectNmt(image, nmt, categories);
      await expectLoaders(image, loaders, jdk);
      await expectProcess(image, properties);
      if (flags.includes('-XX:+UseG1GC')) await expectEvents(image, events);
      if (malloc) await expectMalloc(image, malloc);
      // Only 8 lacks the command.
      expect(code === '').toBe(jdk.major === 8);
      if (code) await expectCode(image, code);
    },
    { launcher: ['/usr/bin/env', 'SECRET=a=b'] },
  );
