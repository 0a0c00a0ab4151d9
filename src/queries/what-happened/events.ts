// The `events` command: the VM's logs of recent events.

import { hex } from '../../../agent/base/address.js';
import { badInput } from '../../../agent/base/errors.js';
import { eventLogs } from '../../../agent/hotspot/runtime/events/event-logs.js';
import { matcher, PATTERN } from '../arguments.js';
import type { Row, Value } from '../columns.js';
import { defineQuery } from '../query.js';

export function* eventLines(rows: Iterable<Row>): Generator<string> {
  let last: Value;
  for (const { log, seconds, message } of rows) {
    if (log !== last) yield* [...(last === undefined ? [] : ['']), `${log}:`];
    last = log;
    yield* `${Number(seconds).toFixed(3).padStart(10)}  ${`${message}`.replaceAll('\n', `\n${' '.repeat(12)}`)}`.split(
      '\n',
    );
  }
}

export const events = defineQuery({
  name: 'events',
  describe: "list the VM's recent events, as an hs_err file does: collections, compilations, exceptions and more",
  example: 'core gc',
  parameters: {
    pattern: { ...PATTERN, positional: true, describe: `only logs with such a name: ${PATTERN.describe}` },
  },
  kinds: { log: 'text', seconds: 'count', message: 'text', thread: 'address' },
  needs: 'vm',
  canHideContents: true,
  restsOn: 'tables',
  run({ vm }, { pattern }) {
    const matches = matcher(pattern);
    const all = eventLogs(vm);
    const logs = all.filter(({ name }) => matches(name));
    if (logs.length === 0)
      throw badInput(`no log's name matches "${pattern}"; they are ${all.map(({ name }) => name).join(', ')}`);
    const rows = logs.flatMap(({ name, events: own }) =>
      own.map(({ seconds, thread, message }) => ({
        log: name,
        seconds: Number(seconds.toFixed(6)),
        thread: thread === 0 ? null : hex(thread),
        message,
      })),
    );
    return {
      summary: { logs: logs.length, events: rows.length },
      columns: ['log', 'seconds', 'message'],
      rows,
      text: (shown) => (rows.length > 0 ? eventLines(shown) : ['No events are recorded.']),
    };
  },
});
