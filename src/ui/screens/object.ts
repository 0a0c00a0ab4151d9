// The screen that shows one object.

import { formatBytes, grouped } from '../../../agent/base/figures.js';
import { classText } from '../../queries/cells.js';
import type { Row } from '../../queries/columns.js';
import { cellText, visible } from '../../queries/text.js';
import type { Question, Selection } from '../../service/protocol.js';
import { plain, span, wrapped } from '../lines.js';
import { ListScreen } from '../list-screen.js';
import { ARROWS, type Binding, type Host } from '../screen.js';

const TRACE_LINES = 10;

interface Node {
  readonly address: string;
  /** By the number of the row that was expanded. */
  readonly children: Map<number, Node>;
}

const questionOf = (address: string): Question => ({ query: 'object', args: { address } });

/** An object's fields as a tree. Each open node is a paged list of its own, so a huge array costs no more than a short one. */
export class ObjectScreen extends ListScreen {
  private readonly root: Node;

  constructor(host: Host, address: string) {
    super(host, {
      title: address,
      question: questionOf(address),
      empty: 'It has no fields.',
      header({ summary }, width) {
        const length = summary.length === undefined ? '' : `, ${grouped(Number(summary.length))} elements`;
        const value = cellText(summary.value);
        const title = [
          span(` ${classText(summary.class)}`, { bold: true }),
          span(`  ${formatBytes(Number(summary.bytes))} in ${summary.space}${length}`),
        ];
        const lines = summary.trace
          ? (summary.trace as string[]).map((line) => plain(` ${visible(line)}`)).slice(0, TRACE_LINES)
          : wrapped(value, width).slice(0, 3);
        return [title, ...(value.endsWith(`@${summary.address}`) || summary.length !== undefined ? [] : lines)];
      },
      columns: () => [{ key: 'field', format: 'plain' }, 'type', { key: 'value', format: 'plain' }],
      enter: { label: 'open', open: (row) => (row.address ? host.destinations.object(`${row.address}`) : undefined) },
      objectOf: (_, { summary }) => summary.address,
    });
    this.root = { address, children: new Map() };
  }

  override bindings(): Binding[] {
    const { node, index, parentRow } = this.locate(this.cursor);
    const address = this.selected?.address;
    const collapse = (): void => {
      if (node.children.delete(index) || parentRow === undefined) return;
      this.cursor = parentRow;
    };
    const expand = {
      keys: [...ARROWS.right, ' '],
      label: 'expand',
      run: () => void node.children.set(index, { address: `${address}`, children: new Map() }),
    };
    const isOpen = node.children.has(index);
    const [first, ...rest] = super.bindings();
    const own = [
      ...(address && !isOpen ? [expand] : []),
      { keys: [...ARROWS.left, ' '], label: 'collapse', isMinor: !isOpen, run: collapse },
    ];
    return first.keys.includes('enter') ? [first, ...own, ...rest] : [...own, first, ...rest];
  }

  protected override select(change: Selection): void {
    this.root.children.clear();
    super.select(change);
  }

  protected override rowCount(): number {
    return this.sizeOf(this.root);
  }

  protected override rowAt(position: number): Row | undefined {
    const { node, index, depth } = this.locate(position);
    const row = this.rowOf(questionOf(node.address), this.selectionOf(node), index);
    if (!row) return undefined;
    const arrow = node.children.has(index) ? '▾' : '▸';
    const marker = row.address ? arrow : ' ';
    const shown = row.class === 'java.lang.String' ? `"${row.value}"` : row.value;
    const value = row.value === null ? 'null' : shown;
    return {
      ...row,
      value,
      field: `${'  '.repeat(depth)}${marker} ${row.kind === 'static' ? 'static ' : ''}${row.field}`,
    };
  }

  private selectionOf(node: Node): Selection {
    return node === this.root ? this.selection : {};
  }

  private sizeOf(node: Node): number {
    const own = this.extentOf(questionOf(node.address), this.selectionOf(node)).count;
    return [...node.children.values()].reduce((sum, child) => sum + this.sizeOf(child), own);
  }

  /** Which node's row is at a position of the flattened tree. */
  private locate(
    position: number,
    node: Node = this.root,
    start: number = 0,
    depth: number = 0,
  ): { node: Node; index: number; depth: number; parentRow?: number } {
    let skipped = start;
    for (const [index, child] of [...node.children].sort(([a], [b]) => a - b)) {
      const firstChild = skipped + index + 1;
      if (position < firstChild) break;
      if (position < firstChild + this.sizeOf(child)) return this.locate(position, child, firstChild, depth + 1);
      skipped += this.sizeOf(child);
    }
    return { node, index: position - skipped, depth, parentRow: depth > 0 ? start - 1 : undefined };
  }
}
