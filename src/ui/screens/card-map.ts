// The card table as a heat map.

import { hex } from '../../../agent/base/address.js';
import { formatBytes, grouped } from '../../../agent/base/figures.js';
import type { MapCell } from '../../queries/inspector/drawings.js';
import type { Question } from '../../service/protocol.js';
import { type Line, plain, type Span, span } from '../lines.js';
import { ARROWS, type Binding, type Host, notice, pageOf, type Screen } from '../screen.js';
import { cardAnalysisKeys } from './card.js';

interface MapSpec {
  readonly title: string;
  /** Without these, the whole heap. */
  readonly start?: number;
  readonly cardsPerCell?: number;
  /** Shows what changed since this image. */
  readonly before?: string;
}

type CardMap = { start: number; cardsPerCell: number; cardSize: number; cells: MapCell[] };

const ZOOM = 16;
const SHADES = '░▒▓█';
const LABELS_WIDTH = 16;

function glyphOf({ cards, marked, young, isOld }: MapCell): Span {
  // Collectors ignore marks outside the old generation, so those must not look hot.
  if (marked > 0 && !isOld) return span('~', { dim: true });
  if (marked > 0) return span(SHADES[marked === cards ? 3 : Math.floor((3 * marked) / cards)], { colour: 'red' });
  return young > 0 ? span('y', { colour: 'green' }) : span(cards > 0 ? '·' : ' ', { dim: true });
}

function changeGlyphOf({ cards, marked, dirtied, cleaned }: MapCell): Span {
  if (dirtied > 0) return span(cleaned > 0 ? '±' : '+', { colour: 'red' });
  if (cleaned > 0) return span('-', { colour: 'green' });
  if (marked > 0) return span('=', { dim: true });
  return span(cards > 0 ? '·' : ' ', { dim: true });
}

/** The card table as a heat map. Enter zooms in, down to one card and the objects on it. */
export class CardMapScreen implements Screen {
  readonly title: string;
  position = '';
  private map: CardMap | undefined;
  private perLine = 1;
  private size = { width: 0, height: 0 };
  /** Shown while there is no map. */
  private notice: Line[] = [];
  /** An address, so that it stays in place when a resize changes the scale. */
  private cursor: number | undefined;

  constructor(
    private readonly host: Host,
    private readonly spec: MapSpec,
  ) {
    this.title = spec.title;
  }

  get subject(): Question {
    return { query: 'card-map', args: { before: this.spec.before } };
  }

  bindings(): Binding[] {
    const { map, host, spec, cursor, perLine } = this;
    if (!map || cursor === undefined) return [];
    const step = map.cardsPerCell * map.cardSize;
    const move = (label: string, keys: readonly string[], cells: number): Binding => ({
      keys,
      label,
      isMinor: true,
      run: () => {
        this.cursor = cursor + cells * step;
      },
    });
    const at = Math.floor((cursor - map.start) / step);
    const next = map.cells.findIndex((cell, index) => index > at && cell.marked > 0);
    const zoomed = { ...spec, title: hex(cursor), start: cursor, cardsPerCell: Math.max(1, map.cardsPerCell / ZOOM) };
    const isOneCard = map.cardsPerCell === 1;
    return [
      {
        keys: ['enter'],
        label: isOneCard ? 'objects' : 'zoom in',
        run: () => host.open(isOneCard ? host.destinations.card(hex(cursor)) : new CardMapScreen(host, zoomed)),
      },
      ...(next < 0 ? [] : [{ ...move('next marked', ['n'], next - at), isMinor: false }]),
      ...(spec.before === undefined ? cardAnalysisKeys(host) : []),
      move('left', ARROWS.left, -1),
      move('right', ARROWS.right, 1),
      move('up', ARROWS.up, at >= perLine ? -perLine : 0),
      move('down', ARROWS.down, perLine),
      move('first', ['home', 'g', 'pageUp'], -at),
      move('last', ['end', 'G', 'pageDown'], map.cells.length),
    ];
  }

  update(width: number, height: number): void {
    this.size = { width, height };
    const { start, cardsPerCell, before } = this.spec;
    this.perLine = 2 ** Math.floor(Math.log2(width - LABELS_WIDTH));
    const reply = this.host.load({
      query: 'card-map',
      args: { cells: this.perLine * (height - 3), start, cardsPerCell, before },
    });
    const page = pageOf(reply);
    this.map = page?.summary.cells ? (page.summary as CardMap) : undefined;
    if (!this.map || this.map.cells.length === 0) {
      this.map = undefined;
      this.notice = notice(page ? { error: page.problems[0]?.message ?? 'There are no cards.' } : reply, width);
      return;
    }
    const { cells } = this.map;
    const step = this.map.cardsPerCell * this.map.cardSize;
    const first = this.map.start;
    const wanted =
      this.cursor === undefined
        ? cells.findIndex(({ marked, isOld }) => marked > 0 && (isOld || start !== undefined))
        : Math.floor((this.cursor - first) / step);
    const at = Math.max(0, Math.min(cells.length - 1, wanted));
    this.cursor = first + at * step;
    this.position = `1 cell = ${this.map.cardsPerCell === 1 ? '1 card' : `${grouped(this.map.cardsPerCell)} cards`} = ${formatBytes(step)}`;
  }

  render(): Line[] {
    if (!this.map || this.cursor === undefined) return this.notice;
    const { before } = this.spec;
    const { width, height } = this.size;
    const { cells, start: first, cardsPerCell, cardSize } = this.map;
    const step = cardsPerCell * cardSize;
    const at = (this.cursor - first) / step;
    const labelWidth = Math.min(24, width - this.perLine - 2);
    const grid = Array.from({ length: Math.ceil(cells.length / this.perLine) }, (_, line): Line => {
      const row = cells.slice(line * this.perLine, (line + 1) * this.perLine);
      const spaces = [...new Set(row.map(({ space }) => space))].filter(Boolean).join(',');
      const glyphs = row.map((cell, index) =>
        line * this.perLine + index === at
          ? span('@', { inverse: true, bold: true })
          : (before ? changeGlyphOf : glyphOf)(cell),
      );
      const address = hex(first + line * this.perLine * step);
      const label = address.length + 5 <= labelWidth ? `${address} ${spaces}` : spaces;
      return [span(` ${label.slice(0, labelWidth - 1).padEnd(labelWidth)}`, { dim: true }), ...glyphs];
    });
    const cell = cells[at];
    const state = cell.cards <= 1 ? cell.state : `${cell.marked} of ${cell.cards} cards marked`;
    const changes = before ? `; ${cell.dirtied} newly marked, ${cell.cleaned} cleaned` : '';
    const legend = before
      ? '+ newly marked  - cleaned  ± both  = marked in both  · clean'
      : `· clean  ${SHADES} few to all marked  ${cells.some(({ young }) => young > 0) ? 'y young' : '~ young, unread'}  blank: no heap`;
    return [
      plain(` ${legend}  @ cursor`),
      [],
      ...grid,
      ...Array(height - 3 - grid.length).fill([]),
      plain(` ${hex(this.cursor)} ${cell.space}: ${state}${changes}`, { bold: true }),
    ];
  }
}
