// The limits that a container puts on a process. Linux's Documentation/admin-guide/cgroup-v2.rst names the files.

import * as nodeFs from 'node:fs';
import { posix } from 'node:path';
import { attemptCall } from '../base/errors.js';

type Files = Pick<typeof nodeFs, 'readFileSync' | 'existsSync'>;

/** Version 1 states no limit as a number near 2^63. */
const NO_LIMIT = 2 ** 60;

const textOf = (fs: Files, path: string): string => attemptCall(() => fs.readFileSync(path, 'utf8')) ?? '';
const numberIn = (fs: Files, path: string): number => Number.parseInt(textOf(fs, path), 10);
const isLimit = (value: number): boolean => value >= 0 && value < NO_LIMIT;

/** The value of a key, in a file of lines such as "nr_periods 12". */
const entryIn = (text: string, key: string): number => Number(new RegExp(`^${key} (\\d+)$`, 'm').exec(text)?.[1]);

/** The folders of a process's control group and of those above it, in both versions. */
function groupFolders(pid: number | 'self', controller: 'memory' | 'cpu' | 'pids', fs: Files): string[] {
  const groups = textOf(fs, `/proc/${pid}/cgroup`);
  const inVersion1 = new RegExp(`^\\d+:(?:\\w+,)*${controller}(?:,\\w+)*:(.*)$`, 'm');
  const versions = [
    { group: /^0::(.*)$/m.exec(groups)?.[1], mount: '/sys/fs/cgroup' },
    { group: inVersion1.exec(groups)?.[1], mount: `/sys/fs/cgroup/${controller}` },
  ];
  return versions.flatMap(({ group, mount }) => {
    if (group === undefined) return [];
    const steps = group.split('/').filter((step) => step !== '');
    const itsMount = `/proc/${pid}/root${mount}`;
    // Inside a container, the top of the cgroup mount is that container's own group. So our mount is used only if the
    // process's group lies below its top. Otherwise a sidecar container would take its own limit for the JVM's.
    const top = [mount, itsMount].find((each) => !steps.includes('..') && fs.existsSync(posix.join(each, ...steps)));
    const below =
      top === undefined ? [] : [top, ...steps.map((_, depth) => posix.join(top, ...steps.slice(0, depth + 1)))];
    return [itsMount, ...below];
  });
}

function leastOf<T extends { readonly limit: number }>(groups: readonly T[]): T | undefined {
  return groups
    .filter(({ limit }) => isLimit(limit))
    .sort((a, b) => a.limit - b.limit)
    .at(0);
}

/** A group that limits memory. */
export interface MemoryGroup {
  readonly limit: number;
  /**
   * The limit, less what is in use now. The page cache counts as free, since the kernel drops it when it must. Files on a
   * tmpfs do not.
   */
  freeBytes(): number;
}

const MEMORY_FILES = [
  { limit: 'memory.max', usage: 'memory.current', prefix: '' },
  { limit: 'memory.limit_in_bytes', usage: 'memory.usage_in_bytes', prefix: 'total_' },
] as const;

export function memoryGroupsOf(pid: number | 'self', fs: Files = nodeFs): MemoryGroup[] {
  return groupFolders(pid, 'memory', fs).flatMap((folder) =>
    MEMORY_FILES.flatMap((files) => {
      const limit = numberIn(fs, `${folder}/${files.limit}`);
      const freeBytes = (): number => {
        const statistics = textOf(fs, `${folder}/memory.stat`);
        const cached = (list: string): number => entryIn(statistics, `${files.prefix}${list}_file`) || 0;
        return limit - (numberIn(fs, `${folder}/${files.usage}`) || 0) + cached('active') + cached('inactive');
      };
      return isLimit(limit) ? { limit, freeBytes } : [];
    }),
  );
}

/** In bytes, or undefined if there is none. */
export const memoryLimitOf = (pid: number, fs: Files = nodeFs): number | undefined =>
  leastOf(memoryGroupsOf(pid, fs))?.limit;

function tightestCpuGroup(pid: number | 'self', fs: Files): { folder: string; limit: number } | undefined {
  const quotaIn = (folder: string): number => {
    const inVersion1 = (): string =>
      `${textOf(fs, `${folder}/cpu.cfs_quota_us`)} ${textOf(fs, `${folder}/cpu.cfs_period_us`)}`;
    const [quota, period] = (textOf(fs, `${folder}/cpu.max`) || inVersion1()).trim().split(/\s+/);
    return Number.parseInt(quota, 10) / Number.parseInt(period, 10);
  };
  return leastOf(groupFolders(pid, 'cpu', fs).map((folder) => ({ folder, limit: quotaIn(folder) })));
}

/** In cores, or undefined if there is none. */
export const cpuQuotaOf = (pid: number | 'self', fs: Files = nodeFs): number | undefined =>
  tightestCpuGroup(pid, fs)?.limit;

/** Since the group was made. Undefined if it has no quota. */
export function throttlingOf(
  pid: number,
  fs: Files = nodeFs,
): { periods: number; throttledPeriods: number; throttledMs: number } | undefined {
  const group = tightestCpuGroup(pid, fs);
  const text = group ? textOf(fs, `${group.folder}/cpu.stat`) : '';
  const periods = entryIn(text, 'nr_periods');
  if (Number.isNaN(periods)) return undefined;
  const throttledMs = entryIn(text, 'throttled_usec') / 1e3 || entryIn(text, 'throttled_time') / 1e6 || 0;
  return { periods, throttledPeriods: entryIn(text, 'nr_throttled'), throttledMs };
}

/** How many threads and processes the group may have, and has. Undefined if there is no limit. */
export function taskLimitOf(pid: number, fs: Files = nodeFs): { limit: number; used: number } | undefined {
  return leastOf(
    groupFolders(pid, 'pids', fs).map((folder) => ({
      limit: numberIn(fs, `${folder}/pids.max`),
      used: numberIn(fs, `${folder}/pids.current`),
    })),
  );
}
