// The listing of machine code.

import type { Arguments } from '../../queries/query.js';
import { cellText } from '../../queries/text.js';
import { plain, wrapped } from '../lines.js';
import { ListScreen } from '../list-screen.js';
import { type Host, opens, type Screen } from '../screen.js';

const WINDOW = { before: 100, count: 400 } as const;
const SOURCE_LINES = 2;

export function disassemblyScreen(host: Host, given: Arguments): Screen {
  const args = given.function
    ? given
    : { ...given, before: given.before ?? WINDOW.before, count: given.count ?? WINDOW.count };
  const { address } = args;
  return new ListScreen(host, {
    title: address === undefined ? 'Instructions' : `code ${address}`,
    question: { query: 'disassemble', args },
    header: ({ summary }, width) =>
      wrapped(`${cellText(summary.address)} is ${cellText(summary.function)}`, width, { bold: true }),
    columns: () => ['address', 'instruction', 'comment'],
    startOf: ({ summary }) => Number(summary.currentRow ?? 0),
    detail({ bytes, source, guessed }, width) {
      const lines = wrapped(cellText(source), width);
      const remark = guessed ? ', decoded from no known start' : '';
      return [
        plain(` ${bytes}${remark}`, { dim: true }),
        ...Array.from({ length: SOURCE_LINES }, (_, index) => lines[index] ?? []),
      ];
    },
    enter: { label: 'follow', open: ({ target }) => (target ? host.destinations.address(`${target}`) : undefined) },
    keys: (row) => [
      ...(row && !args.function
        ? [
            opens(host, 'f', 'whole function', () =>
              disassemblyScreen(host, { address: `${row.address}`, function: true }),
            ),
          ]
        : []),
      ...(row ? [opens(host, 'x', 'hex', () => host.destinations.memory(`${row.address}`))] : []),
    ],
  });
}
