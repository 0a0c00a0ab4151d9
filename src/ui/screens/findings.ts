// The inspector's first screen: the findings of the triage.

import type { Severity } from '../../../agent/analysis/triage/findings.js';
import { STAGES, type Stage } from '../../../agent/analysis/triage/rule.js';
import type { Row } from '../../queries/columns.js';
import { cellText, visible, wrappedText } from '../../queries/text.js';
import { notCheckedLines } from '../../queries/triage/verdict.js';
import type { Page, Question, Reply } from '../../service/protocol.js';
import { type Line, plain, type Style, span, wrapped } from '../lines.js';
import { progressLine } from '../progress-line.js';
import { ARROWS, type Binding, type Host, notice, opens, pageOf, type Screen } from '../screen.js';
import { youngHoldersScreen } from './card.js';
import { classesScreen } from './classes.js';
import { diffScreen } from './diff.js';
import { footprintScreen, loadersScreen } from './footprint.js';
import { histogramScreen } from './histogram.js';
import { poolsScreen } from './pools.js';
import { eventsScreen, filesScreen, processScreen } from './process.js';
import { retainedScreen } from './retained.js';
import { crashScreen, threadsScreen } from './threads.js';
import { verifyScreen } from './verify.js';

const COLOURS: Record<Severity, Style> = {
  high: { colour: 'red', bold: true },
  medium: { colour: 'magenta', bold: true },
  low: { colour: 'blue' },
};
const INDENT = '  medium  '.length;

export const findingsQuestion = ({ images }: Host, stage: Stage): Question => ({
  query: 'findings',
  args: { stage, before: images.before },
});

/** The screen that shows what a finding's command would print. */
function evidenceScreen(host: Host, words: readonly string[]): Screen {
  const [command, first, second] = words;
  const has = (flag: string): boolean => words.includes(`--${flag}`);
  const screens: Record<string, () => Screen> = {
    crash: () => crashScreen(host),
    threads: () =>
      threadsScreen(host, {
        blocked: has('blocked'),
        group: has('group'),
        mixed: has('mixed'),
        pattern: first.startsWith('-') ? undefined : first,
      }),
    retained: () => retainedScreen(host, first),
    why: () => (has('class') ? host.destinations.whyClass(second) : host.destinations.why(first)),
    diff: () => diffScreen(host, second),
    footprint: () => footprintScreen(host, second ?? 'category'),
    pools: () => poolsScreen(host, first),
    files: () => filesScreen(host, true),
    object: () => host.destinations.object(first),
    classes: () => classesScreen(host),
    histo: () => histogramScreen(host),
    process: () => processScreen(host),
    loaders: () => loadersScreen(host),
    cards: () => youngHoldersScreen(host),
    events: () => eventsScreen(host),
    verify: () => verifyScreen(host),
  };
  return screens[command]();
}

/** What triage has found so far. The cursor stays on its finding as graver ones arrive. */
export class FindingsScreen implements Screen {
  readonly title = 'Findings';
  position = '';
  subject: Question;
  private rows: readonly Row[] = [];
  private cursor = 0;
  private hasMoved = false;
  private top = 0;
  private lines: Line[] = [];

  constructor(private readonly host: Host) {
    this.subject = findingsQuestion(host, STAGES[0]);
  }

  bindings(): Binding[] {
    const row = this.rows.at(this.cursor);
    const move = (label: string, keys: readonly string[], step: number, isMinor: boolean = true): Binding => ({
      keys,
      label,
      isMinor,
      run: () => {
        this.cursor = Math.max(0, Math.min(this.rows.length - 1, this.cursor + step));
        this.hasMoved = true;
      },
    });
    return [
      ...(row
        ? [opens(this.host, 'enter', 'see the evidence', () => evidenceScreen(this.host, row.words as string[]))]
        : []),
      move('next finding', ARROWS.down, 1, this.rows.length < 2),
      move('previous finding', ARROWS.up, -1),
      move('first finding', ['home', 'g', 'pageUp'], -this.rows.length),
      move('last finding', ['end', 'G', 'pageDown'], this.rows.length),
    ];
  }

  update(width: number, height: number): void {
    const { page, pending, reply } = this.latest();
    const selected = this.rows.at(this.cursor)?.finding;
    this.rows = page?.rows ?? [];
    this.cursor = this.hasMoved
      ? Math.max(
          0,
          this.rows.findIndex(({ finding }) => finding === selected),
        )
      : 0;
    this.position = this.rows.length > 0 ? `${this.cursor + 1} of ${this.rows.length}${pending ? '+' : ''}` : '';
    const [problem] = page?.problems ?? [];
    const head = [
      pending ? this.status(reply, width) : plain(` ${cellText(page?.summary.verdict)}`, { bold: true }),
      ...(problem
        ? wrapped(`! Partial answer: ${visible(problem.message)}`, width, { colour: 'red' }).slice(0, 2)
        : []),
      [],
    ];
    const blocks = this.rows.map((row, index) => this.block(row, index === this.cursor, width));
    const room = height - head.length;
    this.top = Math.min(this.top, this.cursor);
    while (this.top < this.cursor && blocks.slice(this.top, this.cursor + 1).flat().length > room) this.top++;
    const ending =
      page && !pending
        ? [
            `Checked: ${cellText(page.summary.checked)}.`,
            ...notCheckedLines(page.summary.notChecked as Record<string, string>),
          ]
        : [];
    this.lines = [
      ...head,
      ...blocks.slice(this.top).flat(),
      ...ending.flatMap((text) => wrapped(visible(text), width, { dim: true })),
    ];
  }

  render(): Line[] {
    return this.lines;
  }

  /** The page of the last stage that has finished. `reply` is that of the next stage. */
  private latest(): { page?: Page; pending: boolean; reply?: Reply } {
    let page: Page | undefined;
    for (const stage of STAGES) {
      const question = findingsQuestion(this.host, stage);
      const reply = this.host.load(question);
      if (!pageOf(reply)) return { page, pending: true, reply };
      page = pageOf(reply);
      this.subject = question;
    }
    return { page, pending: false };
  }

  private status(reply: Reply | undefined, width: number): Line {
    if (reply) return notice(reply, width)[1];
    const { progress } = this.host;
    return progress ? [span(' Still looking'), ...progressLine(progress)] : plain(' Looking…', { dim: true });
  }

  private block({ severity, finding }: Row, isSelected: boolean, width: number): Line[] {
    const label = [
      span(isSelected ? '› ' : '  ', { bold: true }),
      span(`${severity}`.padEnd(INDENT - 2), COLOURS[severity as Severity]),
    ];
    const lines = wrappedText(cellText(finding), width - INDENT - 1);
    return [
      ...lines.map((text, index) => [
        ...(index === 0 ? label : plain(' '.repeat(INDENT))),
        span(text, { bold: isSelected || undefined }),
      ]),
      [],
    ];
  }
}
