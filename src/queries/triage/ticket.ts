// `triage --format markdown`: the findings with their evidence, to paste into a ticket.

import { findingRow } from '../../../agent/analysis/triage/wording.js';
import { markdownBlock, markdownCode, markdownHeading, markdownRow, markdownText } from '../markdown.js';
import type { Context } from '../query.js';
import { type Evidence, evidenceOf } from './evidence.js';
import { factsOf, type Subject, titleOf } from './subject.js';
import { notCheckedLines, verdictOf } from './verdict.js';

const evidenceLines = ({ title, lines = [], table }: Evidence): string[] => [
  `**${markdownText(title)}**`,
  '',
  ...(table ? [...markdownHeading(table.columns), ...table.rows.map(markdownRow)] : markdownBlock(lines)),
  '',
];

/** `context` is that of the later image. `count` is how many findings are wanted. */
export function ticketLines(context: Context, subject: Subject, count: number, withContents: boolean): string[] {
  const { result, names, paths } = subject;
  const findings = result.findings.slice(0, count).flatMap((each, index) => {
    const { severity, kind, finding, next } = findingRow(each, names, withContents);
    const evidence = evidenceOf(context, paths.at(-2), each).flatMap(evidenceLines);
    return [
      `## ${index + 1}. ${severity}: ${kind}`,
      '',
      markdownText(finding),
      '',
      ...evidence,
      `More: ${markdownCode(next)}`,
      '',
    ];
  });
  // The evidence may have added problems, so these come after it.
  const { problems } = context.task;
  const paragraphs = (lines: readonly string[]): string[] => lines.flatMap((line) => [markdownText(line), '']);
  return [
    `# ${markdownText(titleOf(subject))}`,
    '',
    ...paragraphs([
      `${verdictOf(result, problems.length > 0)} ${factsOf(context, subject)}`,
      ...problems.map(({ kind, message }) => `Partial (${kind}): ${message}`),
    ]),
    ...findings,
    ...paragraphs([`Checked: ${result.checked.join(', ') || 'nothing'}.`, ...notCheckedLines(result.notChecked)]),
  ];
}
