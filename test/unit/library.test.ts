import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { gunzipSync } from 'node:zlib';
import { afterAll, expect, test } from 'vitest';
import {
  classTable,
  diffImages,
  heapOf,
  hex,
  histogram,
  instancesOf,
  objectGraph,
  objectReader,
  open,
  pathTo,
  Task,
} from '../../agent/api/index.ts';
import { ask, json, scratchFolder, VERSION_1 } from '../support/cli.ts';
import { withDamage, wordBytes } from '../support/damage.ts';

const vm = open(VERSION_1.after);
afterAll(() => vm.close());
const [session] = vm.instances('Shop$Session');
const objects = objectReader(vm.raw, new Task());
const { catalog } = vm.class('Shop').statics;

test('an object agrees with the commands', async () => {
  const { summary } = await json('retained', VERSION_1.after, hex(vm.class('Shop').statics.sessions.$address));
  expect(vm.class('Shop').statics.sessions.$retained).toBe(summary.retained);
  expect(vm.object(hex(session.$address).toUpperCase()).id).toBe(session.id);
  expect([vm.class(session.$class.address), vm.object(BigInt(session.$address)).id, vm.object(session).id]).toEqual([
    session.$class,
    0,
    0,
  ]);
  expect(vm.instances(session.$class).next().value.$field('id', session.$class)).toBe(0);
  expect(vm.histogram()[0]).toEqual({ class: session.$class, instances: 62_000, bytes: 62_000 * session.$size });
  expect([...session.$class.instances()].length).toBe(62_000);
  expect(vm.cards.counts()).toEqual((await ask('cards', VERSION_1.after)).rows);
  expect(vm.cards.at(session).objects.map((each) => each.$address)).toContain(session.$address);
  expect([...vm.symbols()].length).toBe((await ask('symbols', VERSION_1.after, '--stats')).summary.symbols);
  expect([vm.symbol('no such name'), vm.flag('UseParallelGC'), vm.release.major]).toEqual([undefined, true, 25]);
});

test("the VM's structs lead to each other", () => {
  const heap = vm.struct('Universe')._collectedHeap;
  const old = heap.$as('ParallelScavengeHeap')._old_gen._object_space;
  expect(old._top).toBe(heapOf(vm.raw).spaces.find(({ name }) => name === 'old').top);
  expect(vm.struct('CollectedHeap', heap.$address)._total_collections).toBe(5);
  expect(vm.struct('Arguments')._java_command).toBe('Shop');
});

test('an object prints one level deep, and can be awaited', async () => {
  expect(inspect(session)).toMatch(/^Shop\$Session@0x\w+ \{\s+id: 0,\s+status: PAID,\s+product: Shop\$Product@0x/);
  expect(JSON.parse(JSON.stringify(session))).toMatchObject({
    id: 0,
    product: expect.stringMatching(/^Shop\$Product@/),
  });
  expect(`${session.status}`).toBe('PAID');
  expect((await session).id).toBe(0);
});

test.each([
  [() => session.idd, /has no field named idd; it has id, status/],
  [() => vm.class('Shop').statics.session, /class Shop has no field named session; it has catalog/],
  [() => vm.class('session'), /did you mean Shop\$Session/],
  [() => vm.instances('java.util.List'), /abstract or an interface/],
  [() => vm.class(), /give a class's name or address, not undefined/],
  [() => vm.cards.at(null), /give an address or an object, not null/],
  [() => vm.histogram(true), /options such as/],
  [() => vm.struct('Klass', 0), /not mapped/],
  [() => vm.struct('Universe')._collectedHeap.$as('Method'), /no subclass/],
  [() => [...session], /no collection/],
  [() => vm.object(session.$address + 8), /is inside the Shop\$Session/],
  [() => vm.struct('Universe')._heap, /Universe has no field named _heap/],
  [() => Object.assign(session, { id: 1 }), /read-only/],
  [() => objects.primitive(session.$address, 'product'), /product is a reference/],
  [() => objects.reference(session.$address, 'id'), /id is a primitive/],
  [() => objects.reference(session.$address, 'prodcut'), /no instance field named prodcut; it has .*product/],
  [() => objects.lengthOf(session.$address), /is not an array/],
  [() => objects.element(catalog.$address, catalog.length), /has 20000 elements, and none at 20000/],
  [() => objects.element(catalog.$address, -1), /none at -1/],
  [() => objects.string(session.$address), /is not a string/],
  [() => objects.mirrored(session.$address), /is not a java.lang.Class/],
  [() => histogram(vm, new Task()), /the `raw` of/],
  [() => histogram(vm.raw), /give a Task/],
  [() => instancesOf(vm.raw, [session.$class], new Task()), /classTable's classes/],
  [() => diffImages(vm.raw, vm.raw, new Task(), { only: ['holder'] }), /no section named holder/],
  [() => pathTo(vm.raw, session.$address, new Task()).at(99), /none at 99/],
])('a mistake is named, and is no problem of the image: %s', (mistake, message) => {
  const { problems } = vm;
  expect(mistake).toThrow(message);
  expect(vm.problems).toEqual(problems);
});

test('the functions read what the views do', () => {
  const task = new Task();
  const product = objects.reference(session.$address, 'product');
  expect(objects.primitive(session.$address, 'id')).toBe(session.id);
  expect(objects.string(objects.reference(product, 'name')).text).toBe(session.product.name);
  expect(objects.element(catalog.$address, catalog.length - 1)).toBe(catalog[catalog.length - 1].$address);
  expect(pathTo(vm.raw, product, task).at(-1).address).toBe(product);
  const [first] = instancesOf(vm.raw, [classTable(vm.raw, task).at(session.$class.address)], task);
  expect(first.address).toBe(session.$address);
});

test('what cannot be read throws and is among the problems, and nothing is read after close', async () => {
  const core = join(scratchFolder(), 'core');
  writeFileSync(core, gunzipSync(readFileSync(VERSION_1.after)));
  await withDamage(core, session.product.$address + 8, wordBytes(0), () => {
    const damaged = open(core);
    const same = damaged.object(session.$address);
    expect(() => same.product).toThrow(/names no class/);
    expect(damaged.problems).toMatchObject([{ kind: 'corrupt', address: session.product.$address }]);
    damaged.close();
    damaged.close();
    expect(() => same.id).toThrow(/closed/);
    const next = open(core);
    expect(() => damaged.raw.memory.bytes(session.$address, 8192)).toThrow(/closed/);
    next.close();
  });
});

test("a graph's arrays can be read directly", () => {
  const graph = objectGraph(vm.raw, new Task());
  const [node, product] = [session, session.product].map(({ $address }) => graph.nodeAt($address));
  expect([...graph.targets.subarray(graph.firstEdge[node], graph.firstEdge[node + 1])]).toContain(product);
  expect([graph.typeOf(node).name, graph.edgeName(node, product)]).toEqual(['Shop$Session', 'product']);
  expect(graph.typeOf(graph.previous[node]).name).toBe('[Ljava.lang.Object;');
});
