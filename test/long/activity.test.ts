// What only a running process can tell: its threads' use of CPU, and its descriptors.

import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { open } from '../../agent/api/index.ts';
import { CASES } from '../support/cases.ts';
import { ask, cli, json, rowsBy } from '../support/cli.ts';
import { jdksOf, sample } from '../support/jdks.ts';
import { Jvm } from '../support/jvm.ts';

describe.each(sample(jdksOf(11, 17, 25, 27)))('on $name', (jdk) => {
  let jvm;
  let image;
  let descriptors;
  beforeAll(async () => {
    const options = { program: ['-cp', CASES, 'OpenFiles'], launcher: ['/usr/bin/prlimit', '--nofile=500'] };
    jvm = await new Jvm(jdk, ['-XX:-UseContainerSupport'], options).until(/^ready/);
    descriptors = readdirSync(`/proc/${jvm.pid}/fd`).map(Number);
    // What a snapshot recorded must survive being copied again.
    await ask('snapshot', jvm.pid, '-o', jvm.path('first'), '--sample', 1);
    image = jvm.path('image');
    await ask('snapshot', jvm.path('first'), '-o', image);
  });
  afterAll(() => jvm.dispose());

  test("files lists each descriptor, with its socket's addresses and queues", async () => {
    const [server, client] = jvm.log
      .at(-1)
      .split(' ')
      .map((port) => `127.0.0.1:${port}`);
    const { rows, summary } = await ask('files', image);
    expect(summary).toMatchObject({ open: descriptors.length, limit: 500 });
    expect(rows.map(({ fd }) => fd)).toEqual(descriptors.sort((a, b) => a - b));
    expect(rowsBy(rows, 'target')).toMatchObject({
      [server]: { kind: 'socket', protocol: 'tcp', state: 'LISTEN', receiveQueue: 2 },
      [`${server} -> ${client}`]: { local: server, peer: client, state: 'ESTABLISHED', receiveQueue: 1234 },
      [`${client} -> ${server}`]: { receiveQueue: 0 },
      [`${jvm.path('gone')} (deleted)`]: { kind: 'file' },
      'anon_inode:[eventpoll]': { kind: 'eventpoll' },
    });
    expect(rows.filter(({ protocol }) => protocol === 'udp')).toHaveLength(1);
    expect((await ask('files', image, 'tcp')).rows.filter(({ local }) => !local)).toHaveLength(1);
    expect((await ask('files', image, 'listen')).rows).toMatchObject([{ target: server }]);
    const { out } = await cli(['files', image, 'odd']);
    expect([out.includes('\x1b'), out]).toEqual([false, expect.stringMatching(/odd\S+\[31m name\n$/)]);
  });

  test('threads shows who uses the CPU, and the totals that jcmd has', async () => {
    const { spinner, rested } = rowsBy((await ask('threads', image)).rows, 'name');
    expect(spinner.kernelState).toBe('R');
    expect(spinner.cpuPercent).toBeGreaterThan(0);
    expect(rested).toMatchObject({ cpuPercent: 0, contextSwitches: 0, kernelState: 'S' });
    const byJcmd = Number(/^"rested".* cpu=([\d.]+)ms/m.exec(jvm.jcmd('Thread.print'))[1]);
    // The kernel rounds the time in each of two modes down to 10 ms.
    expect(Math.abs(byJcmd - rested.cpuMs)).toBeLessThanOrEqual(20);
    expect((await cli(['threads', image, 'spinner'])).out).toMatch(/ cpu=\d+\.00ms .*Used \d+% of a core/s);
  });

  test('the library has the same', async () => {
    const vm = open(image);
    expect(JSON.parse(JSON.stringify(vm.files))).toEqual((await ask('files', image)).rows);
    expect(vm.limits.openFiles).toBe(500);
    expect(vm.threads.find(({ name }) => name === 'rested')).toMatchObject({
      cpuMs: expect.closeTo(300, -2),
      cpuPercent: 0,
    });
    vm.close();
  });

  test('a damaged record is a problem, and costs only the CPU time', async () => {
    const bytes = readFileSync(image);
    bytes.write('9', bytes.indexOf('"userMs":') + 9);
    bytes.write('X', bytes.indexOf('"state":') + 9);
    writeFileSync(jvm.path('damaged'), bytes);
    const { status, problems, rows } = await json('threads', jvm.path('damaged'), 'rested');
    expect([status, problems, rows]).toMatchObject([3, [{ kind: 'corrupt' }], [{ cpuMs: null, state: 'WAITING' }]]);
  });

  test("gcore has no CPU time, and the kernel's core has the totals", async () => {
    const restedIn = async (each) => (await ask('threads', each, 'rested')).rows[0];
    // gcore can leave other threads' stacks out.
    expect((await json('threads', jvm.gcore(), 'rested')).rows).toMatchObject([{ cpuMs: null, cpuPercent: null }]);
    const core = await jvm.abort();
    const { cpuMs, cpuPercent } = await restedIn(core);
    // A core has the raw count of timer ticks at which the thread ran, which /proc scales to the exact time.
    const share = cpuMs / (await restedIn(image)).cpuMs;
    expect(share).toBeGreaterThan(0.5);
    expect(share).toBeLessThan(2);
    expect(cpuPercent).toBeNull();
    expect(await json('files', core)).toMatchObject({
      status: 2,
      err: expect.stringContaining('coldspot snapshot PID'),
    });
  });
});
