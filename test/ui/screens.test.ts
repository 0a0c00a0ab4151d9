import { expect, test } from 'vitest';
import { ask, VERSION_1 } from '../support/cli.ts';
import { inspect, KEY, selectedLine } from '../support/inspector.tsx';

const { enter, escape: esc, down, right, left } = KEY;
const go = (name) => `:${name}${enter}`;

test('the summary leads with the ending, and points at what grew', async () => {
  const { press } = inspect();
  const screen = await press(go('summary'));
  expect(screen).toMatch(
    /before\.core\.gz → after\.core\.gz +JDK 25\.0\.3 +Parallel\n.*6 VM\n.*\[Summary\].*\n Ending +no crash/,
  );
  expect(screen).toContain('Shop$Session, by 5.0 MiB and 60,000 objects');
  expect(selectedLine(screen)).toMatch(/old +8\.9 MiB +14\.0 MiB +█+.·+ +63%/);
  expect(await press('i')).toMatch(/card table +true +exported: cards/);
  expect(await press(go('crash'))).toContain('reason: no crash');
});

test('from the histogram to instances, an object tree, and why it lives', async () => {
  const { press } = inspect();
  expect(selectedLine(await press(go('histo')))).toMatch(/62,000 +5\.2 MiB +Shop\$Session +█/);
  expect(await press(enter)).toContain('1 of 62,000');
  expect(await press(enter)).toMatch(/Shop\$Session +88 B in old/);
  expect(await press('/product', enter, right)).toMatch(/▾ product .*\n +▸ name +java\.lang\.String +"product-\d+"/);
  expect(await press(left)).not.toContain('"product-');
  expect(await press('w')).toMatch(
    /Shop\.sessions\[\d+\][\s\S]*class Shop.*\n.*sessions +java\.util\.ArrayList.*\n.*\[\d+\] +Shop\$Session/,
  );
  expect(await press(esc, 'r')).toMatch(/reference .*java\.lang\.Object\[\] +\[\d+\]/);
  expect(await press(esc, 'c')).toMatch(/Card 0x\w+ is (clean|dirty)/);
});

test('every section of the diff', async () => {
  const { press } = inspect();
  expect(selectedLine(await press(go('diff')))).toMatch(/\+5\.0 MiB +\+60,000 +62,000 +Shop\$Session +█+/);
  expect(await press('w')).toMatch(/62,000 +└ static Shop\.sessions/);
  expect(selectedLine(await press(esc, right))).toMatch(/\+5\.3 MiB +5\.5 MiB +Shop\.sessions +█+/);
  expect(await press(right)).toMatch(/added +\(LShop\$Receipt;\)I/);
  expect(await press(right)).toMatch(/covered +old +\+8\.0 MiB +grown at its high end/);
  expect(await press(right)).toMatch(/old +clean +dirty +2,691/);
  expect(await press(enter)).toMatch(/newly marked[\s\S]*\+{5}/);
  expect(await press(esc, right, right)).toContain('Left out: only G1 coarsens');
  expect(await inspect({ current: VERSION_1.after }).press(go('diff'))).toContain('A diff needs two images');
});

test('the dominator tree goes down to the leak', async () => {
  const { press } = inspect();
  expect(selectedLine(await press(go('retained')))).toMatch(/MiB .*class Shop/);
  expect(selectedLine(await press(enter))).toMatch(/5\.\d MiB .*sessions +java\.util\.ArrayList/);
});

test('threads, a stack with its lock, and folded stacks', async () => {
  const { press } = inspect();
  expect(selectedLine(await press(go('threads'), '/reporter', enter))).toMatch(/reporter +BLOCKED +auditor/);
  expect(await press(enter)).toMatch(/at Shop\.lambda\$main\$1\(Shop\.java:49\)\n +- waiting to lock/);
  expect(await press('v')).not.toContain('machine frames end early');
  expect(await press(KEY.down, KEY.down, KEY.down, enter)).toMatch(/Locals[\s\S]*arg0 +Shop\$Work +Shop\$\$Lambda/);
  expect(await press(enter)).toMatch(/Shop\$\$Lambda\S* +\d+ B in/);
  expect(await press(go('stacks'))).toMatch(/3 +checkout-1 +WAITING/);
});

test('the card map zooms from the heap to the objects on one card', async () => {
  const { press } = inspect();
  expect(await press(go('cards'))).toMatch(/1 cell = 128 cards[\s\S]*few to all marked[\s\S]*old +·+@.█+/);
  expect(await press(enter, enter, 'n')).toMatch(/1 cell = 1 card[\s\S]*old: dirty/);
  expect(await press(enter)).toMatch(/is dirty[\s\S]*Shop\$Product +price +0x\w+ +Shop\$Price/);
  expect(await press(go('cards'), 'o')).toMatch(/4,919 +4,919 +Shop\$Product +price/);
  expect(await press(esc, 't')).toMatch(/all +dirty_run +1 +1 +128 +cards +█─+/);
  expect(await press(esc, 'b')).toMatch(/1 of 4 [\s\S]*busiest worker has 1\.03 times/);
  expect(await press('+')).toContain('1 of 5 ');
});

test('a covered region lines up with its space', async () => {
  const lines = (await inspect().press(go('regions'))).split('\n');
  const extent = (row, glyphs) => {
    const { 0: run, index } = glyphs.exec(lines.find((line) => row.test(line)));
    return [index, run.length];
  };
  expect(extent(/covered +old/, /═+/)).toEqual(extent(/space +old/, /[█░]+/));
});

test('symbols: search, a probe step by step, its bucket, and the chart', async () => {
  const { press } = inspect();
  expect(selectedLine(await press(go('symbols'), '/shop$session', enter))).toMatch(/runtime .*Shop\$Session/);
  expect(await press(enter)).toMatch(
    /In the shared table[\s\S]*1\. hash by[\s\S]*In the runtime table[\s\S]*match +\S*Shop\$Session/,
  );
  expect(await press('b')).toMatch(/runtime bucket \d+[\s\S]*Shop\$Session/);
  expect(await press(go('symbols'), 't')).toMatch(/shared: 45,908 symbols[\s\S]* 3 +2,462 +█+/);
});

test('types, and a struct reached through a pointer', async () => {
  const { press } = inspect();
  expect(selectedLine(await press(go('types'), '/_collectedHeap', enter))).toMatch(
    /Universe +_collectedHeap +CollectedHeap\*/,
  );
  expect(await press(enter, enter)).toMatch(/_total_collections +unsigned int +5/);
});

test('verify', async () => {
  expect(await inspect().press(go('verify'))).toMatch(/No violations[\s\S]*4,919 old-to-young references/);
});

test('the hex view annotates pointers, and follows them', async () => {
  const { press } = inspect();
  const [{ address }] = (await ask('print', VERSION_1.after, 'Universe::_collectedHeap')).rows;
  const statics = await press(`:${address}`, enter);
  expect(statics).toContain('Universe::_collectedHeap');
  // One of these words points into the archive, just before a pointer to Object's Klass.
  expect(statics).toContain('classes.jsa+0x7138a0');
  const [{ klass }] = (await ask('classes', VERSION_1.after, 'Shop$Session')).rows;
  expect(await press(`:${klass}`, enter)).toMatch(/InstanceKlass 0x[\s\S]*_name .*Shop\$Session/);
  expect(await press('/_name', enter, 'x')).toMatch(/› 0x.*Symbol Shop\$Session\n[\s\S]*Klass Shop\$Session/);
  expect(await press(enter)).toContain('probe Shop$Session');
  expect(await press(esc, down)).toContain('memory 0x');
});

test('memory, loaders, the process and events', async () => {
  const { press } = inspect();
  expect(await press('4')).toMatch(/\[Footprint\][\s\S]*are estimated[\s\S]*java-heap .*█/);
  expect(await press(KEY.tab)).toMatch(/\[Malloc\][\s\S]*inUse [\d.]+ MiB[\s\S]*█/);
  expect(await press(go('nmt'))).toContain('NativeMemoryTracking');
  expect(await press(go('code'))).toMatch(/\[Code\][\s\S]*interpreter/);
  expect(await press(go('loaders'), 'v')).toMatch(/bootstrap[\s\S]*AppClass|bootstrap[\s\S]*ClassLoaders/);
  expect(await press('6')).toMatch(/arguments +jvm_args +-Xmx64m/);
  expect(await press(KEY.tab)).toMatch(/Compilation events +\d/);
});

test('expressions filter and group instances', async () => {
  const { press } = inspect();
  await press(go('histo'), enter);
  expect(await press('=', 'product.nam', enter)).toContain('no field named nam');
  const filtered = await press('=', 'e == "product-7"', enter, '+', 'product.name', enter);
  expect(filtered).toMatch(/where o\.product\.name == "product-7"[\s\S]*88 B +product-7\n/);
  expect(selectedLine(await press('b', 'product.name', enter))).toMatch(/\d+ +[\d.]+ K?i?B +product-7/);
});

test('search, and waste', async () => {
  const { press } = inspect();
  expect(selectedLine(await press('F', 'product-777', enter))).toMatch(/product-777 +Shop\.catalog\[777\]\.name/);
  expect(await press(enter)).toMatch(/java\.lang\.String +24 B/);
  expect(await press(go('waste'))).toMatch(/could be saved[\s\S]*duplicate-[\s\S]*Held mostly by \S/);
});

test('classes, their bytecode, and the hash tables', async () => {
  const { press } = inspect();
  expect(await press(go('classes'), '/Shop$Session', enter, enter)).toMatch(/<init> +\(/);
  expect(await press(enter)).toMatch(/0: aload_0\n.*invokespecial .*Object\.<init>/);
  expect(await press(go('tables'), '/runtime-str', enter, enter)).toMatch(/runtime-strings[\s\S]*0x\w+ +[\d,]+ +\S/);
  expect(await press(go('remsets'))).toContain('G1');
});
