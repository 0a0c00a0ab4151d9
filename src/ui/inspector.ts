// The inspector's state and its global keys, apart from any terminal.

import { homedir } from 'node:os';
import { STAGES } from '../../agent/analysis/triage/rule.js';
import { ImageError } from '../../agent/base/errors.js';
import { plural } from '../../agent/base/figures.js';
import { visible } from '../queries/text.js';
import { Loader } from '../service/loader.js';
import type { Engine, Page, Progress, Question, Reply, Request, Selection } from '../service/protocol.js';
import { breadcrumbLine, footerLine, headerLine, helpLines, promptLine, sectionLine } from './chrome.js';
import { commandFor, publicQuestion, screenFor } from './command-line.js';
import { fitted, type Line, plain } from './lines.js';
import { destinationsOf, SECTIONS, VIEWS } from './navigation.js';
import { Navigator } from './navigator.js';
import { Palette } from './palette.js';
import { everythingToOpen, markEntries } from './palette-entries.js';
import { progressLine } from './progress-line.js';
import { Prompt } from './prompt.js';
import { type Binding, type Destinations, type Host, pageOf, type Screen } from './screen.js';
import { findScreen } from './screens/find.js';
import { FindingsScreen, findingsQuestion } from './screens/findings.js';
import { TextScreen } from './text-screen.js';

const SMALLEST = { columns: 60, rows: 12 } as const;
/** The header, the sections, the views and the footer. */
const CHROME_LINES = 4;
const PALETTE_LINES = 13;
const HELP = 'Help';

/** The inspector's whole state. Keys change it at once, and each change gives a new frame for Ink to draw. */
export class Inspector implements Host {
  readonly destinations: Destinations = destinationsOf(this);
  frame: readonly Line[] = [];
  private readonly loader: Loader;
  private readonly navigator = new Navigator(this);
  private readonly history: string[] = [];
  private readonly listeners = new Set<() => void>();
  private info: Page | undefined;
  private prompt: Prompt | undefined;
  private palette: Palette | undefined;
  /** In place of the footer, until the next key. */
  private note: Line | undefined;
  private exporting: Request | undefined;

  constructor(
    readonly images: Host['images'],
    engine: Engine,
    private size: { columns: number; rows: number },
    private readonly quit: () => void,
  ) {
    this.loader = new Loader(engine, () => this.redraw());
    this.redraw();
  }

  get progress(): Progress | undefined {
    return this.loader.progress;
  }

  /** Nothing on the screen is still being waited for. */
  get isIdle(): boolean {
    return !this.loader.isBusy;
  }

  readonly subscribe = (listener: () => void): (() => void) => {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  };

  resize(size: { columns: number; rows: number }): void {
    this.size = size;
    this.redraw();
  }

  press(key: string): void {
    const { prompt, palette } = this;
    this.note = undefined;
    try {
      if (key === 'ctrl-c') this.quit();
      else if (prompt) {
        if (!prompt.press(key) && this.prompt === prompt) this.prompt = undefined;
      } else if (palette) {
        this.palette = undefined;
        if (palette.press(key)) this.palette = palette;
      } else [...this.screen.bindings(), ...this.globalBindings()].find(({ keys }) => keys.includes(key))?.run();
    } catch (error) {
      if (!(error instanceof ImageError)) throw error;
      this.complain(error.message);
    }
    this.redraw();
  }

  load(question: Question, selection?: Selection): Reply | undefined {
    return this.loader.get({ ...question, ...selection, image: question.image ?? this.images.current });
  }

  open(screen: Screen): void {
    this.loader.retry();
    this.navigator.stack.push(screen);
  }

  replace(screen: Screen): void {
    this.navigator.stack.splice(-1, 1, screen);
  }

  edit(prefix: string, initial: string, onChange: (text: string) => void): void {
    this.prompt = new Prompt({ prefix, initial, onChange });
  }

  ask(prefix: string, initial: string, onSubmit: (text: string) => void): void {
    this.prompt = new Prompt({ prefix, initial, onSubmit });
  }

  private get screen(): Screen {
    return this.navigator.screen;
  }

  private complain(text: string): void {
    this.note = plain(` ${visible(text)}`, { colour: 'red', bold: true });
  }

  private tell(text: string): void {
    this.note = plain(` ${visible(text)}`, { bold: true });
  }

  private globalBindings(): Binding[] {
    const { navigator } = this;
    const { subject } = this.screen;
    const isFirst = navigator.stack.length === 1;
    const minor = (keys: string[], label: string, run: () => void): Binding => ({ keys, label, run, isMinor: true });
    return [
      { keys: ['escape', 'backspace'], label: 'back', run: () => this.goBack(), isMinor: isFirst },
      { keys: ['tab', ']'], label: 'next view', run: () => navigator.nextView(1), isMinor: !isFirst },
      { keys: [':'], label: 'go to', run: () => this.openPalette() },
      { keys: ['?'], label: 'help', run: () => this.showHelp() },
      { keys: ['q', 'ctrl-c'], label: 'quit', run: this.quit },
      minor(['shift-tab', '['], 'previous view', () => navigator.nextView(-1)),
      minor(['F'], 'find heap text', () =>
        this.ask('find: ', '', (text) => text !== '' && this.open(findScreen(this, text))),
      ),
      minor(['m'], 'mark, or unmark', () =>
        this.tell(navigator.toggleMark() ? "Marked. ' lists the marks." : 'The mark is removed.'),
      ),
      minor(["'"], 'go to a mark', () => this.openMarks()),
      ...(subject
        ? [
            minor(['E'], 'export this view', () => this.askWhereToExport(subject)),
            minor(['$'], 'show its command', () => this.showCommand(subject)),
          ]
        : []),
      minor(['R'], 'retry if cancelled', () => this.loader.retry()),
      ...Object.keys(SECTIONS).map((name, index) => minor([`${index + 1}`], name, () => navigator.showSection(name))),
    ];
  }

  private goBack(): void {
    if (this.exporting) this.exporting = undefined;
    else if (this.screen.back?.()) return;
    else if (this.navigator.stack.length > 1) this.navigator.stack.pop();
    else this.loader.cancel();
  }

  private showHelp(): void {
    if (this.screen.title === HELP) {
      this.navigator.stack.pop();
      return;
    }
    const sections = { [this.screen.title]: this.screen.bindings(), Everywhere: this.globalBindings() };
    const tip = plain(' After ":" type a screen, a class, an address, or a command without its image.');
    this.open(new TextScreen(HELP, (width) => [...helpLines(sections, width), tip]));
  }

  private openPalette(): void {
    const onLine = (text: string): void => (/^q(uit)?!?$/.test(text) ? this.quit() : this.open(screenFor(this, text)));
    this.palette = new Palette({
      prefix: ':',
      history: this.history,
      onLine,
      ...everythingToOpen(this, this.navigator),
    });
  }

  private openMarks(): void {
    if (this.navigator.marks.length === 0) this.tell('There are no marks yet. m marks the screen that you are on.');
    else this.palette = new Palette({ prefix: 'mark: ', entries: markEntries(this.navigator) });
  }

  private showCommand(subject: Question & Selection): void {
    const command = commandFor(subject, this.images);
    const remark = subject.filter || subject.sort ? [' It lists every row, in its own order.'] : [];
    // The command is kept on one line where it fits, so that it can be copied.
    const pieces = (width: number): string[] => command.match(new RegExp(`.{1,${width}}`, 'gu')) ?? [];
    this.open(
      new TextScreen('command', (width) => [
        [],
        ...pieces(width).map((piece) => plain(piece, { bold: true })),
        [],
        ...[' Add --json for a script.', ...remark].map((text) => plain(text, { dim: true })),
      ]),
    );
  }

  private askWhereToExport(subject: Question & Selection): void {
    // The card map has no rows of its own, and the hex view has no end, so each exports the command that stands for it.
    const question = ['card-map', 'words'].includes(subject.query) ? publicQuestion(subject, this.images) : subject;
    this.ask('export to (.csv, .json, .jsonl, .txt): ', `${question.query}.csv`, (typed) => {
      const path = typed.trim().replace(/^~(?=\/)/, homedir());
      if (path !== '')
        this.exporting = {
          ...question,
          image: question.image ?? this.images.current,
          exportTo: { path, run: performance.now() },
        };
    });
  }

  private redraw(): void {
    const { columns, rows } = this.size;
    const isTooSmall = columns < SMALLEST.columns || rows < SMALLEST.rows;
    // Some terminals scroll when their last cell is written, so the last row stays empty.
    const height = rows - 1;
    this.loader.duringUpdate(() => {
      if (!isTooSmall) this.update(columns, height - CHROME_LINES);
    });
    const lines = isTooSmall ? [plain('Please enlarge the terminal to 80x24.')] : this.draw(columns, height);
    this.frame = lines.map((line) => fitted(line, columns));
    for (const listener of this.listeners) listener();
  }

  /** Questions are answered in the order in which they are asked here. */
  private update(width: number, room: number): void {
    if (this.navigator.view === VIEWS[0]) this.load(findingsQuestion(this, STAGES[0]));
    this.info = pageOf(this.load({ query: 'info' }));
    this.settleExport();
    this.palette?.update();
    // A screen can hand over to another when its answer comes.
    for (let updated: Screen | undefined; updated !== this.screen; ) {
      updated = this.screen;
      updated.update(width, room);
    }
  }

  private settleExport(): void {
    const reply = this.exporting && this.loader.get(this.exporting);
    if (!reply) return;
    const partial = 'page' in reply && reply.page.problems.length > 0 ? ' of a partial answer' : '';
    if ('page' in reply)
      this.tell(`Wrote ${plural(reply.page.count, 'row')}${partial} to ${this.exporting?.exportTo?.path}.`);
    else if ('error' in reply) this.complain(reply.error.replace(', or add --force to replace it', ''));
    this.exporting = undefined;
  }

  private footer(width: number): Line {
    const { progress, isBusy } = this.loader;
    const prompt = this.prompt ?? this.palette?.prompt;
    if (prompt) return promptLine(prompt, width);
    if (this.note) return this.note;
    // The findings that have come can be followed while the rest are looked for.
    if (progress && isBusy && !(this.screen instanceof FindingsScreen)) return progressLine(progress);
    return footerLine(
      this.screen.bindings(),
      this.globalBindings().filter(({ isMinor }) => !isMinor),
      width,
    );
  }

  private draw(width: number, height: number): Line[] {
    const { view, stack } = this.navigator;
    const overlay = this.palette?.render(width, Math.min(height - CHROME_LINES, PALETTE_LINES)) ?? [];
    const room = height - CHROME_LINES - overlay.length;
    const body = this.screen.render().slice(0, room);
    const filler: Line[] = Array(room - body.length).fill([]);
    return [
      headerLine(this.images, this.info, width),
      sectionLine(view),
      breadcrumbLine(view, stack, width),
      ...body,
      ...filler,
      ...overlay,
      this.footer(width),
    ];
  }
}
