import { probe } from '../../../base/errors.js';
import { formatBytes, grouped, MIB, percent } from '../../../base/figures.js';
import { Task } from '../../../base/task.js';
import { numericFlag } from '../../../hotspot/runtime/flags/layout.js';
import type { Vm } from '../../../typedb/vm.js';
import { instancesOf } from '../../heap/find-objects.js';
import { objectGraph } from '../../heap/graph/build-graph.js';
import { HolderPaths } from '../../heap/paths/holder-paths.js';
import { allocatorOf } from '../../memory/allocator.js';
import { bufferUse, directBufferBytes, UNREACHABLE } from '../../memory/buffers.js';
import { footprintOf, sizesOf } from '../../memory/footprint.js';
import { hintFor, javaHolders } from '../../memory/malloc-hints.js';
import { type MallocUse, mallocUse } from '../../memory/malloc-use.js';
import {
  cannotCheck,
  type Diagnosis,
  diagnose,
  groupsOf,
  type Patient,
  plural,
  type Rule,
  type Severity,
  severityOf,
} from '../rule.js';

const LEAST_BUFFERS = 64 * MIB;
/** Of -XX:MaxDirectMemorySize. */
const BUFFERS_OF_LIMIT = { high: 0.9, medium: 0.75 } as const;
/** A JVM's own compilers and collector can take nearly this much. */
const LEAST_MALLOC = 128 * MIB;
/** Of the resident memory. */
const LARGE_SHARE = 1 / 3;

export const residentBytes = (vm: Vm, task: Task): number =>
  footprintOf(vm, task).categories.reduce((sum, { resident }) => sum + resident, 0);

function severityOfSize({ vm, task }: Patient, bytes: number, least: number): Severity | undefined {
  if (bytes < least) return undefined;
  return bytes >= LARGE_SHARE * residentBytes(vm, task) ? 'medium' : 'low';
}

export const DIRECT_BUFFERS: Rule = {
  name: 'direct buffers',
  stage: 'graph',
  examine(patient) {
    const { vm, task } = patient;
    const bytes = directBufferBytes(vm, task);
    const limit = numericFlag(vm, 'MaxDirectMemorySize') || numericFlag(vm, 'MaxHeapSize');
    return diagnose(
      severityOf(bytes / limit, BUFFERS_OF_LIMIT) ?? severityOfSize(patient, bytes, LEAST_BUFFERS),
      'direct-buffers',
      () => {
        const top = bufferUse(vm, task).find(({ kind }) => kind === 'direct');
        const fate =
          top?.owner === UNREACHABLE ? 'are unreachable, and wait for a collection' : `are held by ${top?.owner}`;
        const most = top ? `; ${grouped(top.count)} of them, with ${formatBytes(top.bytes)}, ${fate}` : '';
        return {
          sentence: `Direct buffers take ${formatBytes(bytes)}, ${percent(bytes, limit)} of their limit${most}`,
          evidence: ['footprint', '--by', 'buffers'],
        };
      },
    );
  },
};

/** The Java class whose instances point to a third of these bytes or more. */
function javaHolderText({ vm, task }: Patient, bytes: number): string | undefined {
  const totals = new Map<string, number>();
  // A guess at the holders that misses some objects makes no figure wrong.
  for (const [size, counts] of probe(() => javaHolders(vm, new Task(task.progress))) ?? [])
    for (const [name, count] of counts)
      if (!name.startsWith('java.nio.')) totals.set(name, (totals.get(name) ?? 0) + size * count);
  const [name, held] = [...totals].sort(([, a], [, b]) => b - a).at(0) ?? ['', 0];
  if (held < LARGE_SHARE * bytes) return undefined;
  const graph = objectGraph(vm, task);
  const names = new HolderPaths(graph, task);
  const types = graph.objects.classes.loaded.filter((type) => type.name === name);
  const places = Array.from(instancesOf(vm, types, task), ({ address }) => names.chainNameOf(graph.nodeAt(address)));
  const [[place, there]] = groupsOf(places, (each) => each);
  const fate = place === undefined ? 'are unreachable' : `are held by ${place}`;
  return `${formatBytes(held)} of it belongs to ${name} objects, of which ${grouped(there.length)} ${fate}`;
}

function inUse(patient: Patient, { sizes }: MallocUse): Diagnosis[] {
  const { vm, task } = patient;
  const buffers = directBufferBytes(vm, task);
  const bytes = sizes.reduce((sum, { size, count }) => sum + size * count, -buffers);
  return diagnose(severityOfSize(patient, bytes, LEAST_MALLOC), 'native-memory', () => {
    const [largest] = sizes;
    const holder = javaHolderText(patient, bytes);
    const hint = holder ? undefined : hintFor(vm, largest).hint;
    const quote = hint?.match(/^text: (.*)/s)?.[1];
    const blocks = `the most is in ${plural(largest.count, 'block')} of ${grouped(largest.size)} bytes${hint && !quote ? `, each like ${hint}` : ''}`;
    return {
      sentence: `Native code has ${formatBytes(bytes)} from malloc${buffers >= MIB ? ', beside direct buffers' : ''}; ${holder ?? blocks}`,
      quote,
      evidence: ['footprint', '--by', 'malloc'],
    };
  });
}

export const NATIVE_MEMORY: Rule = {
  name: 'malloc',
  stage: 'graph',
  examine(patient) {
    const { vm, task } = patient;
    const allocator = allocatorOf(vm);
    const unknown = sizesOf(vm, 'unknown', task).resident;
    const unowned = diagnose(severityOfSize(patient, unknown, LEAST_MALLOC), 'native-memory', () => ({
      sentence: `${formatBytes(unknown)} is resident in mappings that ${allocator === 'glibc' ? 'neither the JVM nor malloc owns' : `may be ${allocator}'s`}`,
      evidence: ['footprint', '--by', 'mappings'],
    }));
    if (allocator !== 'glibc' && unowned.length === 0) throw cannotCheck(`${allocator}'s blocks are not read`);
    if (allocator !== 'glibc') return unowned;
    const use = mallocUse(vm, task);
    const free = use.arenas.reduce((sum, arena) => sum + arena.free, 0);
    const kept = diagnose(severityOfSize(patient, free, 2 * LEAST_MALLOC), 'native-memory', () => ({
      sentence: `malloc keeps ${formatBytes(free)} that was freed, in ${plural(use.arenas.length, 'arena')}`,
      evidence: ['footprint', '--by', 'malloc'],
    }));
    return [...inUse(patient, use), ...kept, ...unowned];
  },
};
