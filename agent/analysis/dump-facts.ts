// What a heap dump is, and what can be read from it, for `info`.

import { forHint } from '../base/errors.js';
import { grouped, percent, plural } from '../base/figures.js';
import type { Task } from '../base/task.js';
import { classesOf } from '../hprof/classes.js';
import type { Dump } from '../hprof/dump.js';
import { readerOf } from '../hprof/reader.js';
import { listedThreads } from '../hprof/threads.js';
import { isFrame } from '../java/threads.js';
import { isTestedMajor, type Release } from '../typedb/layout.js';
import type { Capability } from './vm/capabilities.js';

const MOST_NAMED = 5;

export function dumpRelease(dump: Dump): Release & { tested: boolean } {
  const { release, javaVersion: major } = readerOf(dump);
  return { release: release ?? `${major} or later`, major, build: '', tested: isTestedMajor(major) };
}

/** For a file that has several dumps, which one is read. */
export function choiceOf({ origin: { number, count } }: Dump): string | undefined {
  return count > 1 ? `${number} of the ${count} in this file; end its name with #N to read another` : undefined;
}

/** How many records of each kind it has, which is what other readers of the format count. */
export function recordCounts(dump: Dump): Record<'classes' | 'instances' | 'objectArrays' | 'primitiveArrays', number> {
  const classes = classesOf(dump);
  const count = (isWanted: (kind: string) => boolean): number =>
    classes.byId.reduce((sum, { id, kind }) => sum + (isWanted(kind) ? classes.instancesOf(id) : 0), 0);
  return {
    classes: dump.survey.classPositions.length,
    instances: count((kind) => !kind.endsWith('Array')),
    objectArrays: count((kind) => kind === 'objectArray'),
    primitiveArrays: count((kind) => kind === 'primitiveArray'),
  };
}

function sizeCapabilities(dump: Dump): Capability[] {
  const { sizes, stated } = classesOf(dump);
  const { source, touching, instances, measuredClasses, geometry } = sizes;
  const hasAddresses = dump.classList.format.scale === 1;
  const layout = `${geometry.arrayLengthOffset}-byte headers and ${geometry.referenceSize}-byte references`;
  const sources = {
    stated: "from Unsafe's static fields",
    measured: 'from the distances between ids',
    assumed: 'assumed',
  };
  const named = `${measuredClasses.slice(0, MOST_NAMED).join(', ')}${measuredClasses.length > MOST_NAMED ? ' and more' : ''}`;
  return [
    { name: 'object layout', available: source !== 'assumed', source: `${layout}, ${sources[source]}` },
    {
      name: 'object alignment',
      available: true,
      source: `${geometry.alignment} bytes, ${hasAddresses ? 'from the ids of the classes' : 'assumed'}`,
    },
    {
      name: 'instance sizes',
      available: true,
      source: `the packing and injected fields that date from JDK ${stated.jdk.release}${named && `; from distances for ${named}`}`,
    },
    hasAddresses
      ? {
          name: 'check of sizes',
          available: true,
          source: `${percent(touching, Math.max(1, instances))} of ${plural(instances, 'instance')} end where the next record starts`,
        }
      : {
          name: 'check of sizes',
          available: false,
          reason: 'its ids are serial numbers; the addresses shown are those times 8',
        },
  ];
}

function fillerCapability(dump: Dump): Capability {
  const { isKnown, addresses } = dump.fillers;
  const name = 'fillers';
  if (isKnown) return { name, available: true, source: `${grouped(addresses.length)} int[] that nothing refers to` };
  if (!classesOf(dump).fillerClass)
    return { name, available: false, reason: 'before JDK 19 they are int[], which "histo --live" leaves out' };
  const reason = dump.problems.length > 0 ? 'the dump is not whole' : 'int[] are under 1% of the dump';
  return { name, available: false, reason: `not searched for, since ${reason}; "histo --live" leaves them out` };
}

export function dumpCapabilities(dump: Dump, task: Task): Capability[] {
  const threads = [...listedThreads(dump, task).values()];
  const hasStacks = forHint(() => threads.some(({ stack }) => stack.some(isFrame))) === true;
  const lacking = (name: string): Capability => ({
    name,
    available: false,
    reason: 'only a core or a snapshot has them',
  });
  return [
    ...sizeCapabilities(dump),
    fillerCapability(dump),
    hasStacks
      ? {
          name: 'Java stacks',
          available: true,
          source: `${plural(threads.length, 'thread')}, with the objects that their frames hold`,
        }
      : { name: 'Java stacks', available: false, reason: 'this dump has none, or does not say whose they are' },
    ...['monitors', 'methods and interfaces', 'metaspace and native memory', "the VM's flags and structures"].map(
      lacking,
    ),
  ];
}
