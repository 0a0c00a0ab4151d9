// The screen that shows what `verify` found.

import { grouped } from '../../../agent/base/figures.js';
import { cellLines, cellText } from '../../queries/text.js';
import { plain, wrapped } from '../lines.js';
import { ListScreen } from '../list-screen.js';
import type { Host, Screen } from '../screen.js';

export function verifyScreen(host: Host): Screen {
  return new ListScreen(host, {
    title: 'Verify',
    question: { query: 'verify' },
    header({ summary }, width) {
      const count = (key: string): string => grouped(Number(summary[key] ?? 0));
      const verdict = summary.violations
        ? plain(` ✗ ${count('violations')} violations`, { colour: 'red', bold: true })
        : plain(' No violations', { colour: 'green', bold: true });
      const cards = `${count('oldToYoung')} old-to-young references: ${count('precise')} marked precisely, ${count('imprecise')} at their object's head, ${count('missing')} missing. ${count('markedWithoutYoung')} marked cards hold none.`;
      const [first, ...others] = (summary.runningThreads ?? []) as string[];
      const running = `"${cellText(first)}"${others.length > 0 ? ` and ${others.length} more` : ''}`;
      const inFlight = `${count('inFlight')} findings may be in flight, because thread ${running} was running.`;
      return [
        verdict,
        ...(summary.inFlight ? wrapped(inFlight, width) : []),
        ...wrapped(
          `Checked ${count('objects')} objects, ${count('references')} references and ${count('symbols')} symbols.`,
          width,
        ),
        ...(summary.oldToYoung === null ? [] : wrapped(cards, width)),
        ...cellLines(summary.notChecked).flatMap((what) =>
          what ? wrapped(`Not checked: ${what}.`, width, { dim: true }) : [],
        ),
        [],
      ];
    },
    columns: () => ['kind', 'severity', 'object', 'class', 'field', 'card', 'target'],
    detail: ({ message }, width) => wrapped(cellText(message), width),
    empty: 'There are no findings.',
  });
}
