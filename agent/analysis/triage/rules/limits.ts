// Triage rules about limits that are nearly reached: metaspace, class space, the code cache and the container's memory.

import { contains, sizeOf } from '../../../base/address.js';
import { totalSize } from '../../../base/ranges.js';
import { codeHeaps } from '../../../hotspot/code/code-cache.js';
import { areCompilersStopped } from '../../../hotspot/code/layout.js';
import { compressedClassSpace, metaspaceReader } from '../../../hotspot/metaspace/chunks.js';
import { classTable } from '../../../hotspot/oops/readers.js';
import { numericFlag } from '../../../hotspot/runtime/flags/flags.js';
import { codeUse, footprintOf, sizesOf } from '../../memory/footprint.js';
import { loaderUse } from '../../memory/loaders.js';
import type { Usage } from '../figures.js';
import { type FindingDetails, findingIf } from '../findings.js';
import { cannotCheck, type Rule, severityOf, type TriageInput } from '../rule.js';
import { largestLoader } from './generated-classes.js';

const NEAR_LIMIT = { high: 0.95, medium: 0.85 } as const;
/** The JVM evicts code as the cache fills, so only a cache that stays nearly full stops the compilers. */
const CODE_NEAR_LIMIT = { medium: 0.9 } as const;
const LARGEST_NAMED = 2;

function aboutClasses(input: TriageInput, usage: Usage): FindingDetails<'metaspace-limit'> {
  const loaders = loaderUse(input.vm, input.task).length;
  const largest = largestLoader(input);
  const details = largest?.details() ?? { next: ['loaders', '--group'] };
  return { ...details, figures: { ...usage, loaders, largest: largest?.figures }, explains: ['metaspace'] };
}

export const METASPACE_LIMIT: Rule = {
  name: 'metaspace limit',
  stage: 'structures',
  examine(input) {
    const { vm, task } = input;
    const limit = numericFlag(vm, 'MaxMetaspaceSize');
    // The JVM writes "no limit" as the largest size_t.
    if (limit > Number.MAX_SAFE_INTEGER) return [];
    const uses = loaderUse(vm, task);
    const inChunks = uses.reduce((sum, { metaspace }) => sum + Number(metaspace), 0);
    const { committed } = sizesOf(vm, 'metaspace', task);
    // The limit is on committed memory. A large chunk may be committed only in part, and a free one can be used again, so
    // the smaller figure counts.
    const used = Math.min(inChunks, committed);
    return findingIf(severityOf(used / limit, NEAR_LIMIT), 'metaspace-limit', () =>
      aboutClasses(input, { used, limit }),
    );
  },
};

export const CLASS_SPACE_LIMIT: Rule = {
  name: 'class space limit',
  stage: 'structures',
  examine(input) {
    const { vm, task } = input;
    const space = compressedClassSpace(vm);
    if (!space) return [];
    const { loaders } = classTable(vm, task);
    const chunks = loaders.flatMap(({ address }) => metaspaceReader(vm)(address).chunks);
    const used = totalSize(chunks.filter(({ start }) => contains(space, start)));
    return findingIf(severityOf(used / sizeOf(space), NEAR_LIMIT), 'class-space-limit', () =>
      aboutClasses(input, { used, limit: sizeOf(space) }),
    );
  },
};

export const CODE_CACHE_LIMIT: Rule = {
  name: 'code cache limit',
  stage: 'structures',
  examine({ vm, task }) {
    const heaps = codeHeaps(vm);
    const limit = totalSize(heaps.map(({ reserved }) => reserved[0]));
    // Counting the blobs is slow, so it is skipped if the heaps themselves are well below the limit.
    if (!severityOf(totalSize(heaps) / limit, CODE_NEAR_LIMIT)) return [];
    const used = codeUse(vm, task).reduce((sum, { bytes }) => sum + bytes, 0);
    // Compilers that stop free their buffers, so the cache may look less than full.
    const hasStopped = areCompilersStopped(vm) === true;
    return findingIf(hasStopped ? 'medium' : severityOf(used / limit, CODE_NEAR_LIMIT), 'code-cache-limit', () => ({
      figures: { used, limit, hasStoppedCompilers: hasStopped },
      next: ['footprint', '--by', 'code'],
    }));
  },
};

export const CONTAINER_LIMIT: Rule = {
  name: 'container limit',
  stage: 'structures',
  examine({ vm, task }) {
    const capture = vm.image.snapshot?.capture;
    if (!capture) throw cannotCheck('only a snapshot of a running JVM records it');
    const { memoryLimit: limit } = capture;
    if (limit === undefined) return [];
    // Mapped files are left out, since the kernel drops their pages before it kills a process.
    const categories = footprintOf(vm, task).categories.filter(({ category }) => category !== 'files');
    const used = categories.reduce((sum, { resident }) => sum + resident, 0);
    const largest = categories.slice(0, LARGEST_NAMED).map(({ category, resident }) => ({ category, resident }));
    return findingIf(severityOf(used / limit, NEAR_LIMIT), 'container-limit', () => ({
      figures: { used, limit, largest },
      next: ['footprint'],
      subjects: ['container'],
    }));
  },
};
