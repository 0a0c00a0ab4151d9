// The `flags` command: the JVM's -XX flags.

import { flagNames, readFlag } from '../../../agent/hotspot/runtime/flags/flags.js';
import { matcher, PATTERN } from '../arguments.js';
import { defineQuery } from '../query.js';

export const flags = defineQuery({
  name: 'flags',
  describe: "list the JVM's -XX flags with their values and origins",
  example: 'core --changed',
  parameters: {
    pattern: { ...PATTERN, positional: true },
    changed: { type: 'boolean', describe: 'only flags that do not have their default origin' },
  },
  kinds: { name: 'text', type: 'text', origin: 'text', value: 'value' },
  needs: 'vm',
  canHideContents: true,
  restsOn: 'tables',
  run({ vm, task }, { pattern, changed }) {
    const rows = flagNames(vm)
      .filter(matcher(pattern?.replace(/^-XX:[+-]?|=.*/g, '')))
      .flatMap((name) => task.attempt(`flag ${name}`, () => readFlag(vm, name)) ?? [])
      .filter(({ origin }) => !changed || origin !== 'default')
      .map(({ value, ...flag }) => ({ ...flag, value: typeof value === 'bigint' ? value.toString() : value }));
    return { summary: { flags: rows.length }, columns: ['name', 'value', 'type', 'origin'], rows };
  },
});
