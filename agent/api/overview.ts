// What `vm` prints as: all that can be asked of it.

const OF_ANY_IMAGE = {
  'What is wrong': 'triage({ earlier }), threads, otherThreads, pools',
  Objects: 'class(name), classes, instances(class), object(address), find(text)',
  Memory: 'histogram({ live }), retained(objects), waste(), loaders, footprint',
  'The image': 'release, properties, capabilities, problems, isHeapDump, raw, close()',
};

const OF_A_VM = {
  'The process': 'crash, disassemble(address), files, limits, events, counters, flag(name)',
  'The collector': 'collector, regions, cards, remsets',
  'The VM': 'symbol(name), symbols(), interned(text), tables, struct(type, address)',
};

const TITLE_WIDTH = 16;

export function overviewOf(isHeapDump: boolean): string {
  const groups = Object.entries({ ...OF_ANY_IMAGE, ...(!isHeapDump && OF_A_VM) });
  return [
    `${isHeapDump ? 'A heap dump' : 'The image of a JVM'}, with these members:`,
    ...groups.map(([title, members]) => `  ${title.padEnd(TITLE_WIDTH)}${members}`),
  ].join('\n');
}
