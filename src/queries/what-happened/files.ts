// The `files` command: the process's open descriptors.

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
  },
  kinds: {
    fd: 'count',
    kind: 'text',
    protocol: 'text',
    state: 'text',
    receiveQueue: 'count',
    sendQueue: 'count',
    target: 'text',
  },
  needs: 'vm',
  restsOn: 'tables',
  run({ vm }, { pattern }) {
    const all = openFilesOf(vm);
    const matches = matcher(pattern);
    const rows = all.filter(({ target, kind, protocol = '', state = '' }) =>
      [target, kind, protocol, state].some(matches),
    );
    const byKind = new Map<string, number>();
    for (const { kind } of all) byKind.set(kind, (byKind.get(kind) ?? 0) + 1);
    return {
      summary: {
        open: all.length,
        limit: limitsOf(vm).openFiles ?? null,
        byKind: Object.fromEntries(byKind),
        matching: pattern === undefined ? undefined : rows.length,
      },
      columns: ['fd', 'kind', 'protocol', 'state', 'receiveQueue', 'sendQueue', 'target'],
      rows: rows.map((row) => ({ ...row })),
    };
  },
});
