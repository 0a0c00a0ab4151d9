import { cellText, visible } from '../../queries/text.js';
import type { RegisterRow } from '../../queries/what-happened/crash.js';
import { registerLine } from '../../queries/what-happened/crash.js';
import type { FrameRow } from '../../queries/what-happened/frame-rows.js';
import type { Hangs } from '../../queries/what-happened/hang-lines.js';
import { hangLines } from '../../queries/what-happened/hang-lines.js';
import { stackLines } from '../../queries/what-happened/stack-lines.js';
import type { ThreadRow } from '../../queries/what-happened/thread-rows.js';
import type { Page } from '../engine/protocol.js';
import { grouped, type Line, plain, wrapped } from '../lines.js';
import { ListScreen } from '../list-screen.js';
import { type Host, notice, opens, pageOf, type Screen } from '../screen.js';
import { TextScreen } from '../text-screen.js';
import { stackScreen } from './stack.js';

const PREVIEW_FRAMES = 8;

const stackLine = (text: string): Line =>
  plain(` ${visible(text.replace(/^(\t| +)/, '  '))}`, text.startsWith('\t-') ? { colour: 'magenta' } : {});

/** Without modules, which take a third of a narrow line. */
const compact = (frames: readonly FrameRow[]): FrameRow[] => frames.map((frame) => ({ ...frame, module: undefined }));

export function crashScreen(host: Host): Screen {
  let page: Page | undefined;
  const lines = (width: number): Line[] => {
    const reply = host.load({ query: 'crash' });
    page = pageOf(reply);
    if (!page) return notice(reply, width);
    const { registers, ...summary } = page.summary;
    const facts = Object.entries(summary).flatMap(([key, value]) =>
      cellText(value) ? wrapped(`${key}: ${cellText(value)}`, width) : [],
    );
    const rest = [
      ...stackLines(compact(page.rows as FrameRow[])),
      '',
      ...((registers ?? []) as RegisterRow[]).map(registerLine),
    ];
    return [...facts, [], ...rest.map(stackLine)];
  };
  return new TextScreen('Crash', lines, () => {
    const { thread, nativeId } = page?.summary ?? {};
    if (typeof nativeId !== 'number') return [];
    const link = { name: `${thread}`, header: `"${thread}"`, object: null, nativeId, frames: [] };
    return [opens(host, 't', 'stack and locals', () => stackScreen(host, link))];
  });
}

export function threadsScreen(host: Host, group: boolean = false, mixed: boolean = false): Screen {
  return new ListScreen(host, {
    title: group ? 'Threads by stack' : 'Threads',
    question: { query: 'threads', args: { group, mixed } },
    header({ summary }, width) {
      const cycles = (summary.deadlocks ?? []) as string[][];
      return [
        plain(
          ` ${grouped(Number(summary.threads ?? 0))} threads, ${grouped(Number(summary.virtualThreads ?? 0))} of them virtual`,
        ),
        ...cycles
          .slice(0, 3)
          .flatMap((names) =>
            wrapped(`! Deadlock: ${visible([...names, names[0]].join(' → '))}`, width, { colour: 'red', bold: true }),
          ),
        ...[...hangLines(summary as Partial<Hangs>)]
          .slice(0, 3)
          .flatMap((line) => wrapped(`! ${visible(line)}`, width, { colour: 'red' })),
      ];
    },
    columns: () => [
      'count',
      'name',
      'state',
      { key: 'blockedBy', title: 'blocked by' },
      { key: 'top', title: 'innermost frame' },
    ],
    detail(row, width) {
      const lines = [...stackLines(compact((row as ThreadRow).frames))];
      const shown = Array.from({ length: PREVIEW_FRAMES }, (_, index) => stackLine(lines[index] ?? ''));
      return [plain('─'.repeat(width), { dim: true }), ...shown];
    },
    enter: { label: 'stack', open: (row) => stackScreen(host, row as ThreadRow) },
    keys: () => [
      {
        keys: ['v'],
        label: group ? 'each thread' : 'fold equal stacks',
        run: () => host.replace(threadsScreen(host, !group, mixed)),
      },
      {
        keys: ['a'],
        label: mixed ? 'Java threads' : 'all threads',
        run: () => host.replace(threadsScreen(host, group, !mixed)),
      },
    ],
  });
}
