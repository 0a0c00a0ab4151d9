// The `ps` command, which lists the running JVMs.

import { NONE_IN_SIGHT, runningJvms } from '../../agent/capture/process/jvm-list.js';
import type { ShownAnswer } from '../queries/query.js';

export function psAnswer(): ShownAnswer {
  const rows = runningJvms().map((jvm) => ({ ...jvm }));
  return {
    summary: { jvms: rows.length },
    kinds: {
      pid: 'id',
      innerPid: 'id',
      container: 'text',
      user: 'text',
      resident: 'bytes',
      readable: 'value',
      main: 'text',
    },
    columns: ['pid', 'innerPid', 'container', 'user', 'resident', 'readable', 'main'],
    rows,
    ...(rows.length === 0 && { text: () => [`${NONE_IN_SIGHT[0].toUpperCase()}${NONE_IN_SIGHT.slice(1)}.`] }),
  };
}
