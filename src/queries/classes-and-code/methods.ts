// The `methods` command: a class's methods, and their bytecode.

import { classesNamed } from '../../../agent/analysis/heap/look-up.js';
import { type MethodListing, type MethodReport, methodReports } from '../../../agent/analysis/vm/methods.js';
import { hex } from '../../../agent/base/address.js';
import { badInput } from '../../../agent/base/errors.js';
import { objectReader } from '../../../agent/hotspot/oops/readers.js';
import { matcher } from '../arguments.js';
import type { Row } from '../columns.js';
import { defineQuery } from '../query.js';
import { CLASS } from '../the-heap/heap-arguments.js';

/** As javap lays it out. */
export function* listingLines(row: Row): Generator<string> {
  const { instructions = [], handlers = [] } = row as Partial<MethodListing>;
  const state = row.compiled ? `compiled${row.tier ? ` at tier ${row.tier}` : ''}` : 'not compiled';
  yield `${row.modifiers} ${row.class}.${row.method}${row.signature}  [${state}, loader ${row.loader}]`.trim();
  for (const { bci, instruction, operands, constant, line } of instructions) {
    const text = `${`${line ? `line ${line}` : ''}`.padStart(12)} ${`${bci}`.padStart(5)}: ${instruction.padEnd(15)} ${operands}`;
    yield constant === undefined ? text.trimEnd() : `${text.padEnd(46)} // ${constant}`;
  }
  for (const { from, to, target, type } of handlers)
    yield `  from ${from} to ${to}, ${type ?? 'anything'} goes to ${target}`;
  yield '';
}

export const methods = defineQuery({
  name: 'methods',
  describe: "list a class's methods, with their compiled state, counters and bytecode",
  example: 'core java.util.HashMap put --bytecode',
  parameters: {
    class: { ...CLASS, positional: true, required: true },
    method: { type: 'string', positional: true, describe: 'a name, which may have * and ?, or a name and a signature' },
    bytecode: { type: 'boolean', showsContents: true, describe: 'print the instructions, with their constants' },
  },
  kinds: {
    method: 'text',
    signature: 'text',
    compiled: 'value',
    tier: 'count',
    invocations: 'count',
    backedges: 'count',
    codeBytes: 'bytes',
    loader: 'class',
    klass: 'address',
  },
  needs: 'vm',
  canHideContents: true,
  restsOn: 'tables',
  run(context, { class: className, method: typed, bytecode }) {
    const { vm, task } = context;
    const objects = objectReader(vm, task);
    const types = classesNamed(context, className);
    const wanted = typed?.trim();
    const matches = matcher(wanted);
    const isWanted = ({ name, signature }: MethodReport): boolean =>
      wanted === undefined ||
      (/[*?]/.test(wanted) ? matches(name) : [name, name + signature].includes(wanted.replaceAll('.', '/')));
    const rows = types.flatMap((type) =>
      methodReports(vm, type, task)
        .filter(isWanted)
        .map((method) => ({
          class: type.name,
          loader: objects.loaderName(type, task),
          klass: hex(type.address),
          method: method.name,
          signature: method.signature,
          modifiers: method.modifiers,
          address: hex(method.address),
          compiled: method.code !== 0,
          code: method.code ? hex(method.code) : null,
          tier: method.tier ?? null,
          loopEntries: method.loopEntries,
          invocations: method.invocations ?? null,
          backedges: method.backedges ?? null,
          codeBytes: method.codeBytes,
          ...(bytecode && (task.attempt(type.name, method.listing) as Row | undefined)),
        })),
    );
    if (wanted !== undefined && rows.length === 0)
      throw badInput(`${types[0].name} declares no method ${wanted}; leave the name out to list those that it does`);
    return {
      summary: { class: types[0].name, methods: rows.length, compiled: rows.filter(({ compiled }) => compiled).length },
      columns: [
        'method',
        'signature',
        'compiled',
        'tier',
        'invocations',
        'backedges',
        'codeBytes',
        ...(types.length > 1 ? (['loader', 'klass'] as const) : []),
      ],
      rows,
      text: bytecode ? (shown) => [...shown].flatMap((row) => [...listingLines(row)]) : undefined,
    };
  },
});
