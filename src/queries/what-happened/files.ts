// The `files` command: the process's open descriptors.

import { descriptorGroups, descriptorHolders } from '../../../agent/analysis/descriptors.js';
import { limitsOf, openFilesOf } from '../../../agent/analysis/vm/activity.js';
import { matcher, PATTERN } from '../arguments.js';
import { defineQuery } from '../query.js';

export const files = defineQuery({
  name: 'files',
  describe: 'list the open files, sockets and pipes, as lsof does',
  example: 'app.core :8080',
  parameters: {
    pattern: {
      ...PATTERN,
      positional: true,
      describe: `only those with such a target, kind, protocol or state: ${PATTERN.describe}`,
    },
    holders: { type: 'boolean', describe: 'add the Java object that has each one, which needs a walk of the heap' },
    group: { type: 'boolean', describe: 'count them by kind, target and Java holder' },
  },
  kinds: {
    count: 'count',
    holder: 'path',
    fd: 'id',
    kind: 'text',
    protocol: 'text',
    state: 'text',
    receiveQueue: 'count',
    sendQueue: 'count',
    target: 'text',
  },
  needs: 'vm',
  canHideContents: true,
  restsOn: 'tables',
  run({ vm, heap, task }, { pattern, holders: withHolders, group }) {
    const all = openFilesOf(vm);
    const matches = matcher(pattern);
    const rows = all.filter(({ target, kind, protocol = '', state = '' }) =>
      [target, kind, protocol, state].some(matches),
    );
    const byKind = new Map<string, number>();
    for (const { kind } of all) byKind.set(kind, (byKind.get(kind) ?? 0) + 1);
    const holders = withHolders || group ? descriptorHolders(heap, task) : undefined;
    const columns = ['fd', 'kind', 'protocol', 'state', 'receiveQueue', 'sendQueue', 'target'] as const;
    return {
      summary: {
        open: all.length,
        limit: limitsOf(vm).openFiles ?? null,
        byKind: Object.fromEntries(byKind),
        matching: pattern === undefined ? undefined : rows.length,
      },
      columns: group
        ? ['count', 'kind', 'state', 'target', 'holder']
        : [...columns, ...(holders ? (['holder'] as const) : [])],
      rows: group
        ? descriptorGroups(rows, all, holders).map(({ isInbound: _, ...row }) => ({
            ...row,
            holder: row.holder ?? null,
          }))
        : rows.map((row) => ({ ...row, holder: holders && (holders.get(row.fd) ?? null) })),
    };
  },
});
