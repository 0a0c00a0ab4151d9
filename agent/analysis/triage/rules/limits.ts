import { contains, sizeOf } from '../../../base/address.js';
import { formatBytes, percent } from '../../../base/figures.js';
import { totalSize } from '../../../base/ranges.js';
import { classTable } from '../../../hotspot/classes/class-table.js';
import { codeHeaps } from '../../../hotspot/code/code-cache.js';
import { areCompilersStopped } from '../../../hotspot/code/layout.js';
import { compressedClassSpace, metaspaceReader } from '../../../hotspot/metaspace/layout.js';
import { numericFlag } from '../../../hotspot/runtime/flags/layout.js';
import { codeUse, footprintOf, sizesOf } from '../../memory/footprint.js';
import { loaderUse } from '../../memory/loaders.js';
import { cannotCheck, diagnose, plural, type Rule, severityOf } from '../rule.js';

const NEAR_LIMIT = { high: 0.95, medium: 0.85 } as const;
/** The JVM evicts code as the cache fills, so only a cache that stays nearly full stops the compilers. */
const CODE_NEAR_LIMIT = { medium: 0.9 } as const;
const LARGEST_NAMED = 2;

const usage = (used: number, limit: number): string =>
  `${percent(used, limit)} full: ${formatBytes(used)} of ${formatBytes(limit)}`;

export const METASPACE_LIMIT: Rule = {
  name: 'metaspace limit',
  stage: 'structures',
  examine({ vm, task }) {
    const limit = numericFlag(vm, 'MaxMetaspaceSize');
    // That is how the JVM says that there is none.
    if (limit > Number.MAX_SAFE_INTEGER) return [];
    const uses = loaderUse(vm, task);
    const inChunks = uses.reduce((sum, { metaspace }) => sum + metaspace, 0);
    const { committed } = sizesOf(vm, 'metaspace', task);
    // The limit is on what is committed. A large chunk may be so only in part, and a free one can be used again.
    const used = Math.min(inChunks, committed);
    return diagnose(severityOf(used / limit, NEAR_LIMIT), 'metaspace-limit', () => ({
      sentence: `Metaspace is ${usage(used, limit)} (-XX:MaxMetaspaceSize), for ${plural(uses.length, 'loader')}`,
      evidence: ['loaders', '--group'],
    }));
  },
};

export const CLASS_SPACE_LIMIT: Rule = {
  name: 'class space limit',
  stage: 'structures',
  examine({ vm, task }) {
    const space = compressedClassSpace(vm);
    if (!space) return [];
    const { loaders } = classTable(vm, task);
    const chunks = loaders.flatMap(({ address }) => metaspaceReader(vm)(address).chunks);
    const used = totalSize(chunks.filter(({ start }) => contains(space, start)));
    return diagnose(severityOf(used / sizeOf(space), NEAR_LIMIT), 'metaspace-limit', () => ({
      sentence: `The compressed class space is ${usage(used, sizeOf(space))} (-XX:CompressedClassSpaceSize), for ${plural(loaderUse(vm, task).length, 'loader')}`,
      evidence: ['loaders', '--group'],
    }));
  },
};

export const CODE_CACHE_LIMIT: Rule = {
  name: 'code cache limit',
  stage: 'structures',
  examine({ vm, task }) {
    const heaps = codeHeaps(vm);
    const limit = totalSize(heaps.map(({ reserved }) => reserved[0]));
    // Counting the blobs takes longer than seeing that there is room.
    if (!severityOf(totalSize(heaps) / limit, CODE_NEAR_LIMIT)) return [];
    const used = codeUse(vm, task).reduce((sum, { bytes }) => sum + bytes, 0);
    // Compilers that stop free their buffers, so the cache may look less than full.
    const hasStopped = areCompilersStopped(vm);
    const effect = hasStopped ? 'and has stopped the compilers' : 'so new code may stay interpreted';
    return diagnose(hasStopped ? 'medium' : severityOf(used / limit, CODE_NEAR_LIMIT), 'code-cache-limit', () => ({
      sentence: `The code cache is ${usage(used, limit)} (-XX:ReservedCodeCacheSize), ${effect}`,
      evidence: ['footprint', '--by', 'code'],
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
    // The kernel drops the pages of files before it kills.
    const categories = footprintOf(vm, task).categories.filter(({ category }) => category !== 'files');
    const used = categories.reduce((sum, { resident }) => sum + resident, 0);
    const largest = categories
      .slice(0, LARGEST_NAMED)
      .map(({ category, resident }) => `${category} has ${formatBytes(resident)}`);
    return diagnose(severityOf(used / limit, NEAR_LIMIT), 'container-limit', () => ({
      sentence: `The container's memory is ${usage(used, limit)}, of which ${largest.join(' and ')}`,
      evidence: ['footprint'],
    }));
  },
};
