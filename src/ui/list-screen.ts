// The screen that most views are made of: a list with a cursor, a filter and a sort.

import { grouped } from '../../agent/base/figures.js';
import type { Row } from '../queries/columns.js';
import { isLink } from '../queries/columns.js';
import { visible } from '../queries/text.js';
import { PAGE_ROWS, type Page, type Question, type Selection } from '../service/protocol.js';
import { type Column, ColumnLayout, columnsOf } from './columns.js';
import { type Line, plain, span, wrapped } from './lines.js';
import { ARROWS, type Binding, type Host, notice, pageOf, type Screen } from './screen.js';

export interface ListSpec {
  readonly title: string;
  readonly question: Question;
  /** By default the answer's own. */
  readonly columns?: (page: Page) => readonly (string | Column)[];
  /** Above the list. */
  readonly header?: (page: Page, width: number) => Line[];
  /** Below the list, about the selected row. */
  readonly detail?: (row: Row, width: number) => Line[];
  /** What Enter opens. Without it, Enter follows an address in the row. */
  readonly enter?: { readonly label: string; open(row: Row, page: Page): Screen | undefined };
  /** The Java object that a row is about, which gives the row the keys that every object has. */
  readonly objectOf?: (row: Row, page: Page) => unknown;
  readonly keys?: (row: Row | undefined, page: Page | undefined) => Binding[];
  readonly empty?: string | ((page: Page) => string);
  /** Columns that are added up under a filter. The header gets the sums in its page. */
  readonly totalled?: readonly string[];
  readonly cursor?: number;
  /** Where the cursor starts, if that depends on the answer. */
  readonly startOf?: (page: Page) => number;
}

/** Further than any list goes. Asking for it makes the worker read to the end. */
const LAST_PAGE = 1e9;

/** The visible part of a list. */
interface Viewport {
  /** Undefined for a row that is on its way. */
  readonly rows: readonly (Row | undefined)[];
  readonly layout: ColumnLayout;
  readonly detail: Line[];
}

/** A list of any length, of which only the visible pages are fetched and drawn. */
export class ListScreen implements Screen {
  readonly title: string;
  position = '';
  protected cursor: number;
  protected selection: Selection = {};
  protected selected: Row | undefined;
  private top: number;
  private visibleRows = 1;
  private link = 0;
  private hasStarted = false;
  /** The header, or a notice in place of the list. */
  private above: Line[] = [];
  private viewport: Viewport | undefined;
  /** These are kept while there is no viewport, so that a sort can be changed while its rows are loading. */
  private shownKeys: string[] = [];
  private first: Page | undefined;
  private seeksEnd = false;
  private readonly counts = new Map<string, { count: number; hasMore: boolean }>();

  constructor(
    protected readonly host: Host,
    private readonly spec: ListSpec,
  ) {
    this.title = spec.title;
    this.cursor = spec.cursor ?? 0;
    this.top = Math.max(0, this.cursor - 2);
  }

  get subject(): Question & Selection {
    return { ...this.spec.question, ...this.selection };
  }

  back(): boolean {
    if (!this.selection.filter) return false;
    this.select({ filter: '' });
    return true;
  }

  bindings(): Binding[] {
    const { host, spec, selected: row, first: page } = this;
    const move = (label: string, keys: readonly string[], to: () => number): Binding => ({
      keys,
      label,
      isMinor: true,
      run: () => this.moveTo(to()),
    });
    const links = this.links();
    const target = row && links.length > 0 ? (row[links[this.link % links.length]] as string) : undefined;
    const own = row && page && spec.enter && this.link === 0 ? spec.enter.open(row, page) : undefined;
    const destination = own ?? (target === undefined ? undefined : host.destinations.address(target));
    const object = row && page && spec.objectOf?.(row, page);
    const visit = (key: string, label: string, screen: Screen): Binding => ({
      keys: [key],
      label,
      run: () => host.open(screen),
    });
    const { destinations } = host;
    return [
      ...(destination
        ? [visit('enter', own ? (spec.enter?.label ?? '') : `follow ${links[this.link % links.length]}`, destination)]
        : []),
      ...(spec.keys?.(row, page) ?? []),
      ...(typeof object === 'string'
        ? [
            visit('w', 'why', destinations.why(object)),
            visit('r', 'referrers', destinations.referrers(object)),
            visit('c', 'card', destinations.card(object)),
            { ...visit('d', 'what it retains', destinations.retained(object)), isMinor: true },
            { ...visit('x', 'hex', destinations.memory(object)), isMinor: true },
          ]
        : []),
      {
        keys: ['/'],
        label: 'filter',
        run: () => {
          const shown = this.viewport?.layout.visibleColumns ?? this.selection.shown;
          host.edit('/', this.selection.filter ?? '', (filter) =>
            this.select({ filter, shown, totalled: spec.totalled }),
          );
        },
      },
      { keys: ['s'], label: 'sort', run: () => this.sortByNext() },
      {
        keys: ['S'],
        label: 'reverse the sort',
        isMinor: true,
        run: () =>
          this.selection.sort &&
          this.select({ sort: { ...this.selection.sort, descending: !this.selection.sort.descending } }),
      },
      ...(links.length > 1
        ? [
            this.linkStep('next link in the row', ARROWS.right, 1),
            this.linkStep('previous link', ARROWS.left, links.length - 1),
          ]
        : []),
      move('up', ARROWS.up, () => this.cursor - 1),
      move('down', ARROWS.down, () => this.cursor + 1),
      move('page up', ['pageUp', 'ctrl-b', 'ctrl-u'], () => this.cursor - this.visibleRows),
      move('page down', ['pageDown', 'ctrl-f', 'ctrl-d'], () => this.cursor + this.visibleRows),
      move('first row', ['home', 'g'], () => 0),
      move('last row', ['end', 'G'], () => Number.POSITIVE_INFINITY),
    ];
  }

  update(width: number, height: number): void {
    const { spec } = this;
    const reply = this.host.load(spec.question, this.selection);
    const page = pageOf(reply);
    this.first = page;
    this.selected = undefined;
    this.viewport = undefined;
    this.position = '';
    this.above = page ? this.headerOf(page, width).slice(0, height - 4) : notice(reply, width);
    if (!page) return;
    if (!this.hasStarted) this.cursor = spec.startOf?.(page) ?? this.cursor;
    this.hasStarted = true;
    this.settleCursor();
    this.selected = this.rowAt(this.cursor);
    const room = height - this.above.length;
    const detail = (this.selected && spec.detail?.(this.selected, width))?.slice(0, Math.max(0, room >> 1)) ?? [];
    const rows = this.scrollToCursor(room - detail.length - 1);
    const { filter, sort } = this.selection;
    if (rows.length === 0) {
      const empty = typeof spec.empty === 'function' ? spec.empty(page) : spec.empty;
      const text = filter ? `Nothing matches "${visible(filter)}". Esc clears the filter.` : (empty ?? 'No rows.');
      this.above = [...this.above, ...wrapped(text, width, { dim: true })];
      return;
    }
    const { hasMore } = this.extentOf(spec.question, this.selection);
    this.position = `${filter ? `/${visible(filter)}  ` : ''}${grouped(this.cursor + 1)} of ${grouped(this.rowCount())}${hasMore ? '+' : ''}`;
    const columns = columnsOf(spec.columns?.(page) ?? page.columns, page.kinds);
    const layout = new ColumnLayout(
      columns,
      rows.filter((row) => row !== undefined),
      width - 3,
      sort?.column,
    );
    this.shownKeys = layout.keys;
    this.viewport = { rows, layout, detail };
  }

  render(): Line[] {
    if (!this.viewport) return this.above;
    const { rows, layout, detail } = this.viewport;
    const links = this.links();
    const link = links.length > 1 && (this.link > 0 || !this.spec.enter) ? links[this.link % links.length] : undefined;
    const list = rows.map((row, index): Line => {
      const isSelected = this.top + index === this.cursor;
      return [
        span(isSelected ? '› ' : '  ', { bold: true }),
        ...(row ? layout.line(row, isSelected, link) : plain('…')),
      ];
    });
    const filler: Line[] = Array(detail.length > 0 ? this.visibleRows - list.length : 0).fill([]);
    return [...this.above, [span('  '), ...layout.heading(this.selection.sort)], ...list, ...filler, ...detail];
  }

  private headerOf(page: Page, width: number): Line[] {
    const [problem] = page.problems;
    const warning = problem ? wrapped(`! Partial answer: ${visible(problem.message)}`, width, { colour: 'red' }) : [];
    return [...(this.spec.header?.(page, width) ?? []), ...warning.slice(0, 2)];
  }

  private settleCursor(): void {
    const { question } = this.spec;
    const hasReachedEnd = (): boolean =>
      this.rowOf(question, this.selection, LAST_PAGE * PAGE_ROWS) === undefined &&
      !this.extentOf(question, this.selection).hasMore;
    if (this.seeksEnd && hasReachedEnd()) {
      this.seeksEnd = false;
      this.cursor = Number.POSITIVE_INFINITY;
    }
    this.cursor = Math.max(0, Math.min(this.cursor, this.rowCount() - 1));
    // It fetches ahead, so that the next page down does not stop at the end of what has been loaded.
    const ahead = this.cursor + this.visibleRows;
    if (ahead >= this.rowCount() && this.extentOf(question, this.selection).hasMore)
      this.rowOf(question, this.selection, ahead);
  }

  /** Gives the rows that are then visible. */
  private scrollToCursor(visibleRows: number): (Row | undefined)[] {
    const count = this.rowCount();
    this.visibleRows = visibleRows;
    this.top = Math.max(0, Math.min(this.top, this.cursor, count - visibleRows), this.cursor - visibleRows + 1);
    return Array.from({ length: Math.min(visibleRows, count - this.top) }, (_, index) => this.rowAt(this.top + index));
  }

  protected rowCount(): number {
    return this.extentOf(this.spec.question, this.selection).count;
  }

  protected rowAt(index: number): Row | undefined {
    return this.rowOf(this.spec.question, this.selection, index);
  }

  protected select(change: Selection): void {
    this.selection = { ...this.selection, ...change };
    this.moveTo(0);
  }

  /** Undefined while its page is on its way. Each page that arrives may show that the list is longer. */
  protected rowOf(question: Question, selection: Selection, index: number): Row | undefined {
    const page = pageOf(this.host.load(question, { ...selection, page: Math.floor(index / PAGE_ROWS) }));
    const key = JSON.stringify([question, selection]);
    const known = this.counts.get(key);
    if (page && (!known || (known.hasMore && page.count >= known.count))) this.counts.set(key, page);
    return page?.rows[index % PAGE_ROWS];
  }

  protected extentOf(question: Question, selection: Selection): { count: number; hasMore: boolean } {
    this.rowOf(question, selection, 0);
    return this.counts.get(JSON.stringify([question, selection])) ?? { count: 0, hasMore: false };
  }

  private moveTo(index: number): void {
    this.seeksEnd = index === Number.POSITIVE_INFINITY && this.extentOf(this.spec.question, this.selection).hasMore;
    this.cursor = index;
    this.link = 0;
  }

  private links(): string[] {
    return this.shownKeys.filter((key) => isLink(this.first?.kinds[key], this.selected?.[key]));
  }

  private linkStep(label: string, keys: readonly string[], step: number): Binding {
    const run = (): void => {
      this.link = (this.link + step) % this.links().length;
    };
    return { keys, label, isMinor: true, run };
  }

  /** Goes through the columns, and then back to the answer's own order. Numbers start with the largest. */
  private sortByNext(): void {
    const column: string | undefined = this.shownKeys[this.shownKeys.indexOf(this.selection.sort?.column ?? '') + 1];
    this.select({
      sort: column === undefined ? undefined : { column, descending: typeof this.selected?.[column] === 'number' },
    });
  }
}
