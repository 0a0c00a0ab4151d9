// The screens for the list of threads, and for a crash.

import { grouped } from '../../../agent/base/figures.js';
import { isRuntimeLibrary } from '../../../agent/process/libc.js';
import { type InstructionRow, instructionLines } from '../../queries/classes-and-code/disassemble.js';
import type { Arguments } from '../../queries/query.js';
import { cellText, visible } from '../../queries/text.js';
import type { RegisterRow } from '../../queries/what-happened/crash.js';
import { registerLine } from '../../queries/what-happened/crash.js';
import { folded } from '../../queries/what-happened/folding.js';
import type { FrameRow, LackingLines } from '../../queries/what-happened/frame-rows.js';
import type { Hangs } from '../../queries/what-happened/hang-lines.js';
import { hangLines, noWaitsLine } from '../../queries/what-happened/hang-lines.js';
import { lackingLinesText, stackLines } from '../../queries/what-happened/stack-lines.js';
import type { ThreadRow } from '../../queries/what-happened/thread-rows.js';
import type { Page } from '../../service/protocol.js';
import { type Line, plain, wrapped } from '../lines.js';
import { ListScreen } from '../list-screen.js';
import { type Binding, type Host, notice, opens, pageOf, type Screen } from '../screen.js';
import { TextScreen } from '../text-screen.js';
import { stackScreen } from './stack.js';

const PREVIEW_FRAMES = 8;

const stackLine = (text: string): Line =>
  plain(` ${visible(text.replace(/^(\t| +)/, '  '))}`, text.startsWith('\t-') ? { colour: 'magenta' } : {});

/** Frames without their modules, which take a third of a narrow line. */
const compact = (frames: readonly FrameRow[]): FrameRow[] => frames.map((frame) => ({ ...frame, module: undefined }));

export function crashScreen(host: Host): Screen {
  let page: Page | undefined;
  const lines = (width: number): Line[] => {
    const reply = host.load({ query: 'crash' });
    page = pageOf(reply);
    if (!page) return notice(reply, width);
    const { registers, description, neighbours, withoutLines, faultRegister: _, ...summary } = page.summary;
    const facts = Object.entries(summary).flatMap(([key, value]) =>
      cellText(value) ? wrapped(`${key}: ${cellText(value)}`, width) : [],
    );
    const stack = [...stackLines(folded(compact(page.rows as FrameRow[])))].map(stackLine);
    const values = ((registers ?? []) as RegisterRow[]).map(registerLine).map(stackLine);
    const code = [...instructionLines((neighbours ?? []) as InstructionRow[])].map((line) =>
      plain(` ${visible(line)}`),
    );
    const hints = lackingLinesText((withoutLines ?? {}) as LackingLines).flatMap((line) =>
      wrapped(visible(line), width, { dim: true }),
    );
    const partial = page.problems
      .slice(0, 1)
      .flatMap(({ message }) => wrapped(`! Partial answer: ${visible(message)}`, width, { colour: 'red' }));
    const head = [...wrapped(cellText(description), width, { bold: true }), ...partial];
    return [head, stack, facts, code, values, hints].flatMap((lines) => (lines.length > 0 ? [...lines, []] : []));
  };
  const keys = (): Binding[] => {
    const { thread, nativeId } = page?.summary ?? {};
    if (typeof nativeId !== 'number') return [];
    const link = { name: `${thread}`, header: `"${thread}"`, object: null, nativeId, frames: [] };
    return [
      opens(host, 'enter', 'frames and locals', () => stackScreen(host, link)),
      opens(host, 'd', 'disassemble', () => host.destinations.code()),
    ];
  };
  return new TextScreen('Crash', lines, keys, { query: 'crash' });
}

/** Opens the stack of the one thread that the arguments of `threads` name, or else the list of those that they match. */
export function namedThreadScreen(host: Host, args: Arguments): Screen {
  return new TextScreen(cellText(args.pattern), (width) => {
    const reply = host.load({ query: 'threads', args });
    const rows = pageOf(reply)?.rows as readonly ThreadRow[] | undefined;
    if (!rows) return notice(reply, width);
    const exact = rows.filter(({ name }) => name === args.pattern);
    const [only, other] = exact.length > 0 ? exact : rows;
    host.replace(only && !other ? stackScreen(host, only) : threadsScreen(host, args));
    return [];
  });
}

export function threadsScreen(host: Host, args: Arguments): Screen {
  return new ListScreen(host, {
    title: `${args.blocked ? 'Blocked threads' : 'Threads'}${args.group ? ' by stack' : ''}`,
    question: { query: 'threads', args },
    empty: args.blocked ? ({ summary }) => noWaitsLine(Number(summary.resting ?? 0)) : 'No thread matches.',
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
      { key: 'label', title: 'name' },
      'state',
      { key: 'activity', title: 'doing' },
      { key: 'cpuPercent', title: 'CPU %' },
      { key: 'blockedBy', title: 'blocked by' },
      { key: 'applicationFrame', title: 'frame' },
    ],
    detail(row, width) {
      // The frames of the C library and the VM would fill the preview.
      const frames = (row as ThreadRow).frames.filter(
        ({ library }) => !library || !(isRuntimeLibrary(library) || library === 'libjvm.so'),
      );
      const lines = [...stackLines(compact(frames.length > 0 ? frames : (row as ThreadRow).frames))];
      const shown = Array.from({ length: PREVIEW_FRAMES }, (_, index) => stackLine(lines[index] ?? ''));
      return [plain('─'.repeat(width), { dim: true }), ...shown];
    },
    enter: { label: 'stack', open: (row) => stackScreen(host, row as ThreadRow) },
  });
}
