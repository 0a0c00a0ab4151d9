import { ImageError } from '../../agent/base/errors.js';
import { completions } from '../cli/completions.js';
import { visible } from '../queries/text.js';
import { breadcrumbLine, footerLine, headerLine, helpLines, progressLine, promptLine, tabLine } from './chrome.js';
import { screenFor } from './command-line.js';
import { Loader } from './engine/loader.js';
import type { Engine, Page, Question, Reply, Selection } from './engine/protocol.js';
import { fitted, type Line, plain } from './lines.js';
import { placesOf, TABS } from './navigation.js';
import { Prompt } from './prompt.js';
import { type Binding, type Host, type Places, pageOf, type Screen } from './screen.js';
import { findScreen } from './screens/find.js';
import { TextScreen } from './text-screen.js';

const SMALLEST = { columns: 60, rows: 12 } as const;
/** The header, the tabs, the breadcrumb and the footer. */
const CHROME_LINES = 4;
const NAMES = TABS.map(({ name }) => name.toLowerCase());

/** The inspector's whole state. Keys change it at once, and each change gives a new frame for Ink to draw. */
export class Inspector implements Host {
  readonly places: Places = placesOf(this);
  frame: readonly Line[] = [];
  private readonly loader: Loader;
  private readonly stacks: Screen[][];
  private readonly history: string[] = [];
  private readonly listeners = new Set<() => void>();
  private tab = 0;
  private info: Page | undefined;
  private prompt: Prompt | undefined;
  private complaint: string | undefined;

  constructor(
    readonly images: Host['images'],
    engine: Engine,
    private size: { columns: number; rows: number },
    private readonly quit: () => void,
  ) {
    this.loader = new Loader(engine, () => this.redraw());
    this.stacks = TABS.map(({ create }) => [create(this)]);
    this.redraw();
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
    this.complaint = undefined;
    if (key === 'ctrl-c') this.quit();
    else if (this.prompt) {
      const { prompt } = this;
      if (!prompt.press(key) && this.prompt === prompt) this.prompt = undefined;
    } else [...this.screen.bindings(), ...this.globalBindings()].find(({ keys }) => keys.includes(key))?.run();
    this.redraw();
  }

  load(question: Question, selection?: Selection): Reply | undefined {
    return this.loader.get({ ...question, ...selection, image: question.image ?? this.images.current });
  }

  open(screen: Screen): void {
    this.loader.retry();
    this.stack.push(screen);
  }

  replace(screen: Screen): void {
    this.stack[this.stack.length - 1] = screen;
  }

  edit(prefix: string, initial: string, onChange: (text: string) => void): void {
    this.prompt = new Prompt({ prefix, initial, onChange });
  }

  ask(prefix: string, initial: string, onSubmit: (text: string) => void): void {
    this.prompt = new Prompt({ prefix, initial, onSubmit });
  }

  private get stack(): Screen[] {
    return this.stacks[this.tab];
  }

  private get screen(): Screen {
    return this.stack[this.stack.length - 1];
  }

  private globalBindings(): Binding[] {
    const minor = (keys: string[], label: string, run: () => void): Binding => ({ keys, label, run, isMinor: true });
    return [
      { keys: ['escape', 'backspace'], label: 'back', run: () => this.goBack(), isMinor: this.stack.length === 1 },
      { keys: [':'], label: 'command', run: () => this.askForCommand(), isMinor: this.size.columns < 100 },
      { keys: ['?'], label: 'help', run: () => this.showHelp() },
      { keys: ['q', 'ctrl-c'], label: 'quit', run: this.quit },
      minor(['tab'], 'next screen', () => this.switchTo((this.tab + 1) % TABS.length)),
      minor(['shift-tab'], 'previous screen', () => this.switchTo((this.tab + TABS.length - 1) % TABS.length)),
      minor(['F'], 'find text in the heap', () =>
        this.ask('find: ', '', (text) => text !== '' && this.open(findScreen(this, text))),
      ),
      minor(['R'], 'retry if cancelled', () => this.loader.retry()),
      ...TABS.map(({ name }, index) => minor([`${(index + 1) % 10}`], name, () => this.switchTo(index))),
    ];
  }

  /** Choosing the tab that is already shown goes back to its first screen. */
  private switchTo(tab: number): void {
    if (tab === this.tab) this.stack.length = 1;
    this.tab = tab;
  }

  private goBack(): void {
    if (this.screen.back?.()) return;
    if (this.stack.length > 1) this.stack.pop();
    else this.loader.cancel();
  }

  private showHelp(): void {
    if (this.screen.title === 'Help') {
      this.stack.pop();
      return;
    }
    const sections = { [this.screen.title]: this.screen.bindings(), Everywhere: this.globalBindings() };
    const tip = plain(' After ":" type a screen, an address, or a command without its image.');
    this.open(new TextScreen('Help', (width) => [...helpLines(sections, width), tip]));
  }

  private askForCommand(): void {
    const onSubmit = (typed: string): void => {
      const text = typed.trim();
      if (text === '') return;
      if (this.history.at(-1) !== text) this.history.push(text);
      try {
        if (/^q(uit)?!?$/.test(text)) this.quit();
        else if (NAMES.includes(text.toLowerCase())) this.switchTo(NAMES.indexOf(text.toLowerCase()));
        else this.open(screenFor(this, text));
      } catch (error) {
        if (!(error instanceof ImageError)) throw error;
        this.complaint = error.message;
      }
    };
    this.prompt = new Prompt({
      prefix: ':',
      initial: '',
      history: this.history,
      complete: (text) => completions(text.trimStart().split(/\s+/), { commands: NAMES }),
      onSubmit,
    });
  }

  private redraw(): void {
    const { columns, rows } = this.size;
    const isTooSmall = columns < SMALLEST.columns || rows < SMALLEST.rows;
    // Ink repaints everything when a frame is as tall as the terminal, so the last row stays empty.
    const height = rows - 1;
    this.loader.duringUpdate(() => {
      if (!isTooSmall) this.update(columns, height - CHROME_LINES);
    });
    const lines = isTooSmall ? [plain('Please enlarge the terminal to 80x24.')] : this.draw(columns, height);
    this.frame = lines.map((line) => fitted(line, columns));
    for (const listener of this.listeners) listener();
  }

  private update(width: number, room: number): void {
    this.info = pageOf(this.load({ query: 'info' }));
    // A screen can hand over to another when its answer comes.
    for (let updated: Screen | undefined; updated !== this.screen; ) {
      updated = this.screen;
      updated.update(width, room);
    }
  }

  private footer(width: number): Line {
    const { progress, isBusy } = this.loader;
    if (this.prompt) return promptLine(this.prompt, width);
    if (this.complaint) return plain(` ${visible(this.complaint)}`, { colour: 'red', bold: true });
    if (progress && isBusy) return progressLine(progress);
    return footerLine(
      this.screen.bindings(),
      this.globalBindings().filter(({ isMinor }) => !isMinor),
      width,
    );
  }

  private draw(width: number, height: number): Line[] {
    const room = height - CHROME_LINES;
    const body = this.screen.render().slice(0, room);
    const filler: Line[] = Array(room - body.length).fill([]);
    return [
      headerLine(this.images, this.info, width),
      tabLine(
        TABS.map(({ name }) => name),
        this.tab,
        width,
      ),
      breadcrumbLine(this.stack, width),
      ...body,
      ...filler,
      this.footer(width),
    ];
  }
}
