import * as nodeFs from 'node:fs';
import { posix } from 'node:path';
import { attemptCall } from '../../base/errors.js';

/** Version 1 states no limit as a number near 2^63. */
const NO_LIMIT = 2 ** 60;

/** The least memory limit of a process's control group and those above it, or undefined if there is none. */
export function memoryLimitOf(pid: number, fs: Pick<typeof nodeFs, 'readFileSync'> = nodeFs): number | undefined {
  const read = (path: string): string => attemptCall(() => fs.readFileSync(path, 'utf8')) ?? '';
  const groups = read(`/proc/${pid}/cgroup`);
  const versions = [
    { group: /^0::(.*)$/m.exec(groups)?.[1], mount: '/sys/fs/cgroup', file: 'memory.max' },
    {
      group: /^\d+:(?:\w+,)*memory(?:,\w+)*:(.*)$/m.exec(groups)?.[1],
      mount: '/sys/fs/cgroup/memory',
      file: 'memory.limit_in_bytes',
    },
  ];
  const paths = versions.flatMap(({ group, mount, file }) => {
    if (group === undefined) return [];
    // A container has its own group at the top of its own mount.
    const own = posix.join(`/proc/${pid}/root`, mount, file);
    const steps = group.split('/');
    const isOutsideOurs = steps.includes('..');
    return isOutsideOurs
      ? [own]
      : [own, ...steps.map((_, depth) => posix.join(mount, ...steps.slice(0, depth + 1), file))];
  });
  const least = Math.min(...paths.map((path) => Number.parseInt(read(path), 10)).filter((limit) => limit < NO_LIMIT));
  return Number.isFinite(least) ? least : undefined;
}
