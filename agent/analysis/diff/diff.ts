// Compares two images, section by section. Each section is in a file of its own, or below.

import { badInput, ImageError } from '../../base/errors.js';
import { reportImageProblems } from '../../base/resolver.js';
import { Task } from '../../base/task.js';
import { coarseningSince, readCoarsening } from '../../hotspot/gc/g1/card-sets/coarsening.js';
import { flagNames, readFlag } from '../../hotspot/runtime/flags/flags.js';
import { collectorOf } from '../../hotspot/runtime/layout.js';
import { symbolTables } from '../../hotspot/symbols/symbol-table.js';
import { NeedsVm } from '../../hprof/dump-files.js';
import type { Vm } from '../../typedb/vm.js';
import { areOfOneProcess, type JavaImage } from '../image.js';
import { measuredSets, totalOf } from '../vm/remsets.js';
import { cardChanges } from './cards.js';
import {
  type Change,
  changeBetween,
  changesOf,
  OTHER_PROCESS,
  ofVms,
  pairs,
  type Section,
  unlessPartial,
} from './changes.js';
import { classChanges } from './classes.js';
import { holderChanges } from './holders.js';
import { footprintChanges, loaderChanges } from './memory.js';
import { regionChanges } from './regions.js';
import { threadChanges } from './threads.js';

const symbolChanges: Section = ({ before, after, task }) => {
  const own = new Task(task.progress);
  const ofImages = new Set([before, after].flatMap(({ image }) => image.problems.map(({ message }) => message)));
  const [tablesBefore, tablesAfter] = [before, after].map((vm) => symbolTables(vm, own));
  // Each symbol is looked for by its bytes in the other image's tables, which is cheaper than decoding them all.
  const missing = (from: typeof tablesBefore, other: typeof tablesBefore, delta: number): Change[] =>
    from
      // An archive cannot change while its process runs.
      .filter(({ name }) => name === 'runtime' || !before.image.isSameProcess(after.image))
      .flatMap((table) => [...table.absentFrom(other, own)])
      .sort()
      .map((name) => ({
        name,
        before: delta < 0 ? 1 : 0,
        after: delta > 0 ? 1 : 0,
        delta,
        change: delta > 0 ? 'added' : 'removed',
      }));
  const changes = [...missing(tablesAfter, tablesBefore, 1), ...missing(tablesBefore, tablesAfter, -1)];
  task.absorb(own);
  return own.problems.every(({ message }) => ofImages.has(message))
    ? changes
    : 'a symbol table could not be read whole';
};

const coarseningChanges: Section = ({ before, after, isSameProcess }) => {
  if (!isSameProcess) return OTHER_PROCESS;
  const [earlier, later] = [before, after].map((vm) => readCoarsening(vm).totals);
  return coarseningSince(later, earlier)
    .map(({ transition, level, attempts, collisions }, index) => ({
      name: transition,
      before: earlier[index].attempts,
      after: later[index].attempts,
      delta: attempts,
      collisionsDelta: collisions,
      change: `more attempts, at ${level} level`,
    }))
    .filter(({ delta }) => delta !== 0);
};

/** Compares G1's remembered sets: their cards, their bytes, and their containers of each kind. */
const remsetChanges: Section = (comparison) => {
  const { before, after, isSameProcess } = comparison;
  if (!isSameProcess) return OTHER_PROCESS;
  if (collectorOf(after).name !== 'G1') return 'only G1 has a remembered set for each region';
  return unlessPartial(comparison, (task) => {
    const [earlier, later] = [before, after].map((vm) => {
      const { cards, bytes, containers } = totalOf(measuredSets(vm, task));
      return new Map([['cards', cards], ['bytes', bytes], ...Object.entries(containers)]);
    });
    return changesOf(earlier, later);
  });
};

const flagChanges: Section = ({ before, after }) => {
  const valuesOf = (vm: Vm): Map<string, Change['before']> =>
    new Map(
      flagNames(vm).map((name) => {
        const value = readFlag(vm, name)?.value ?? null;
        return [name, typeof value === 'bigint' ? `${value}` : value];
      }),
    );
  return pairs(valuesOf(before), valuesOf(after))
    .filter(([, earlier, later]) => !Object.is(earlier, later))
    .map(([name, earlier, later]) => ({
      name,
      before: earlier ?? null,
      after: later ?? null,
      delta: typeof earlier === 'number' && typeof later === 'number' ? later - earlier : null,
      change: changeBetween(earlier, later),
    }))
    .sort((a, b) => Number(b.change === 'changed') - Number(a.change === 'changed'));
};

const SECTIONS = {
  holders: holderChanges,
  classes: classChanges,
  // A symbol may be a string constant.
  symbols: ofVms((images) => (images.after.memory.hidesContents ? 'symbols can have contents' : symbolChanges(images))),
  regions: ofVms(regionChanges),
  cards: ofVms(cardChanges),
  coarsening: ofVms(coarseningChanges),
  remsets: ofVms(remsetChanges),
  threads: threadChanges,
  flags: ofVms(flagChanges),
  footprint: ofVms(footprintChanges),
  loaders: loaderChanges,
} as const;

export type SectionName = keyof typeof SECTIONS;
export const SECTION_NAMES = Object.keys(SECTIONS) as SectionName[];

/** The holders section takes many times as long as all the others, so it runs only when asked for. */
const BY_DEFAULT = SECTION_NAMES.filter((name) => name !== 'holders');

const OF_ANY_IMAGE: readonly SectionName[] = ['holders', 'classes', 'threads', 'loaders'];
const NOT_IN_DUMPS = 'not in a heap dump';

export interface DiffOptions {
  /** The sections to compare, as `--only` names them. By default, all but `holders`. */
  readonly only?: readonly SectionName[];
  /** Count only live objects. */
  readonly live?: boolean;
}

export interface Diff {
  readonly isSameProcess: boolean;
  readonly changes: readonly (Change & { readonly section: SectionName })[];
  /** The sections that could not be compared, each with the reason. */
  readonly leftOut: Partial<Record<SectionName, string>>;
}

export function diffImages(before: JavaImage, after: JavaImage, task: Task, options: DiffOptions = {}): Diff {
  const unknown = options.only?.find((name) => !SECTION_NAMES.includes(name));
  if (unknown !== undefined) throw badInput(`a diff has no section named ${unknown}; use ${SECTION_NAMES.join(', ')}`);
  for (const image of [before, after]) reportImageProblems(image, task);
  const comparison = {
    before,
    after,
    task,
    live: options.live ?? false,
    isSameProcess: areOfOneProcess(before, after),
  };
  const leftOut: Diff['leftOut'] = {};
  const changes = SECTION_NAMES.filter((name) => (options.only ?? BY_DEFAULT).includes(name)).flatMap((section) => {
    try {
      const result = SECTIONS[section](comparison);
      if (typeof result !== 'string') return result.map((change) => ({ section, ...change }));
      leftOut[section] = result;
    } catch (error) {
      if (!(error instanceof ImageError)) throw error;
      if (error instanceof NeedsVm) {
        if (options.only?.every((name) => !OF_ANY_IMAGE.includes(name)))
          throw new NeedsVm(`what the ${section} section compares`);
        leftOut[section] = NOT_IN_DUMPS;
        return [];
      }
      // Most collectors have no such counters.
      if (error.kind !== 'unsupported' || section !== 'coarsening') task.recover(`the ${section} section`, error);
      leftOut[section] = error.message;
    }
    return [];
  });
  return { isSameProcess: comparison.isSameProcess, changes, leftOut };
}
