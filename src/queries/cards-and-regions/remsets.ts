// The `remsets` command: G1's remembered sets.

import { containersBySource, measuredSets, pointersInto, totalOf } from '../../../agent/analysis/vm/remsets.js';
import { contains, formatRange, hex, parseAddress } from '../../../agent/base/address.js';
import { badInput } from '../../../agent/base/errors.js';
import type { G1Region } from '../../../agent/hotspot/gc/g1/layout.js';
import { g1Regions, g1RegionTypes } from '../../../agent/hotspot/gc/g1/layout.js';
import { remsetLayout } from '../../../agent/hotspot/gc/g1/remsets/layout.js';
import { addToSummary, rememberedSets } from '../../../agent/hotspot/gc/g1/remsets/remembered-sets.js';
import type { Vm } from '../../../agent/typedb/vm.js';
import type { AnswerOf, Context } from '../query.js';
import { defineQuery, sumOf } from '../query.js';

const KINDS = {
  region: 'id',
  regions: 'count',
  kind: 'text',
  state: 'text',
  start: 'address',
  cards: 'count',
  bytes: 'bytes',
  containers: 'value',
  container: 'text',
  class: 'class',
  references: 'count',
  objects: 'count',
  remembered: 'count',
  marked: 'count',
  example: 'address',
} as const;

/** Finds a region by the number that `regions` and the JVM's log give it, or by an address in it. */
function regionNamed(vm: Vm, text: string): G1Region {
  const regions = g1Regions(vm);
  const number = /^(?:[a-z]+\s*)?#\s*(\d+)$|^(\d{1,7})$/i.exec(text.trim())?.slice(1).join('');
  const address = number === undefined ? parseAddress(text) : undefined;
  const region = regions.find((each) =>
    address === undefined ? each.index === Number(number) : contains(each, address),
  );
  if (region) return region;
  throw badInput(
    `no committed region ${address === undefined ? `has the number ${number}` : `holds ${hex(address)}`}; "coldspot regions" lists them`,
  );
}

function everySet({ vm, task }: Context): AnswerOf<typeof KINDS> {
  const sets = measuredSets(vm, task).sort((a, b) => b.cards - a.cards);
  const roles = [...new Set(sets.map(({ role }) => role))];
  return {
    summary: {
      form: remsetLayout(vm).form,
      ...totalOf(sets),
      cardsByKind: Object.fromEntries(
        roles.map((role) => [role, totalOf(sets.filter((set) => set.role === role)).cards]),
      ),
    },
    columns: ['region', 'regions', 'kind', 'state', 'start', 'cards', 'bytes', 'containers'],
    rows: sets.map(({ regions, role, state, cards, bytes, containers }) => ({
      region: regions[0].index,
      regions: regions.length,
      members: regions.map(({ index }) => index),
      kind: role,
      state,
      start: hex(regions[0].start),
      cards,
      bytes,
      containers,
    })),
  };
}

function oneRegion({ vm, task }: Context, region: G1Region): AnswerOf<typeof KINDS> {
  const set = rememberedSets(vm).find(({ regions }) => regions.includes(region));
  const { kindAt } = g1RegionTypes(vm);
  const roles = new Map(g1Regions(vm).map(({ index, address }) => [index, kindAt(address).role]));
  const containers = set && containersBySource(vm, set);
  const rows = pointersInto(vm, region, set, task).map(({ type, example, ...pointers }) => ({
    ...pointers,
    kind: roles.get(pointers.region),
    class: type.name,
    container: containers?.get(pointers.region) ?? null,
    example: hex(example),
  }));
  return {
    summary: {
      region: region.index,
      range: formatRange(region),
      kind: roles.get(region.index),
      state: set?.state ?? 'untracked',
      sharedWith: set && set.regions.length > 1 ? set.regions.length - 1 : undefined,
      ...(set && addToSummary(vm, set)),
      references: sumOf(rows, 'references'),
    },
    columns: [
      'region',
      'kind',
      'container',
      'references',
      'remembered',
      'marked',
      'cards',
      'objects',
      'bytes',
      'class',
      'example',
    ],
    rows,
  };
}

export const remsets = defineQuery({
  name: 'remsets',
  describe: "list G1's remembered sets, or who points into one region",
  example: 'core 17',
  parameters: { region: { type: 'string', positional: true, describe: "a region's number, or an address in it" } },
  kinds: KINDS,
  needs: 'vm',
  canHideContents: true,
  restsOn: 'cards',
  run(context, { region }) {
    remsetLayout(context.vm);
    return region === undefined ? everySet(context) : oneRegion(context, regionNamed(context.vm, region));
  },
});
