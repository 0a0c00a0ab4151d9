// The limits that a container puts on a process.

import * as nodeFs from 'node:fs';
import { availableParallelism, freemem } from 'node:os';
import { posix } from 'node:path';
import { attemptCall } from '../../base/errors.js';

type Files = Pick<typeof nodeFs, 'readFileSync'>;

/** Version 1 states no limit as a number near 2^63. */
const NO_LIMIT = 2 ** 60;

const textOf = (fs: Files, path: string): string => attemptCall(() => fs.readFileSync(path, 'utf8')) ?? '';

/** The folders of a process's control group and of those above it, in both versions. */
function groupFolders(pid: number, controller: 'memory' | 'cpu', fs: Files): string[] {
  const groups = textOf(fs, `/proc/${pid}/cgroup`);
  const inVersion1 = new RegExp(`^\\d+:(?:\\w+,)*${controller}(?:,\\w+)*:(.*)$`, 'm');
  const versions = [
    { group: /^0::(.*)$/m.exec(groups)?.[1], mount: '/sys/fs/cgroup' },
    { group: inVersion1.exec(groups)?.[1], mount: `/sys/fs/cgroup/${controller}` },
  ];
  return versions.flatMap(({ group, mount }) => {
    if (group === undefined) return [];
    // A container has its own group at the top of its own mount.
    const own = posix.join(`/proc/${pid}/root`, mount);
    const steps = group.split('/');
    const isOutsideOurs = steps.includes('..');
    return isOutsideOurs ? [own] : [own, ...steps.map((_, depth) => posix.join(mount, ...steps.slice(0, depth + 1)))];
  });
}

function leastOf(limits: readonly number[]): number | undefined {
  const least = Math.min(...limits.filter((limit) => limit >= 0 && limit < NO_LIMIT));
  return Number.isFinite(least) ? least : undefined;
}

/** In bytes, or undefined if there is none. */
export function memoryLimitOf(pid: number, fs: Files = nodeFs): number | undefined {
  const paths = groupFolders(pid, 'memory', fs).flatMap((folder) => [
    `${folder}/memory.max`,
    `${folder}/memory.limit_in_bytes`,
  ]);
  return leastOf(paths.map((path) => Number.parseInt(textOf(fs, path), 10)));
}

/** In cores, or undefined if there is none. */
export function cpuQuotaOf(pid: number, fs: Files = nodeFs): number | undefined {
  const quotaIn = (folder: string): number => {
    const inVersion1 = (): string =>
      `${textOf(fs, `${folder}/cpu.cfs_quota_us`)} ${textOf(fs, `${folder}/cpu.cfs_period_us`)}`;
    const [quota, period] = (textOf(fs, `${folder}/cpu.max`) || inVersion1()).trim().split(/\s+/);
    return Number.parseInt(quota, 10) / Number.parseInt(period, 10);
  };
  return leastOf(groupFolders(pid, 'cpu', fs).map(quotaIn));
}

/** Node 20 counts the cores that we may run on, but not how much of them we may use. */
export const allowedCores = (): number =>
  Math.min(availableParallelism(), Math.max(1, Math.round(cpuQuotaOf(process.pid) ?? Number.POSITIVE_INFINITY)));

/** The bytes that we can still take. A container's page cache gives way, so only our own use counts against its limit. */
export const availableMemory = (): number =>
  Math.min(freemem(), (memoryLimitOf(process.pid) ?? Number.POSITIVE_INFINITY) - process.memoryUsage.rss());
