import { cellText, visible } from '../../queries/text.js';
import { type FrameRow, stackLines, type ThreadRow, threadLines } from '../../queries/what-happened/thread-rows.js';
import { grouped, type Line, plain, wrapped } from '../lines.js';
import { ListScreen } from '../list-screen.js';
import { type Host, notice, opens, pageOf, type Screen } from '../screen.js';
import { TextScreen } from '../text-screen.js';

const PREVIEW_FRAMES = 8;

const stackLine = (text: string): Line =>
  plain(` ${visible(text.replace(/^(\t| +)/, '  '))}`, text.startsWith('\t-') ? { colour: 'magenta' } : {});

/** Without modules, which take a third of a narrow line. */
const compact = (frames: readonly FrameRow[]): FrameRow[] => frames.map((frame) => ({ ...frame, module: undefined }));

function stackScreen(host: Host, thread: ThreadRow): Screen {
  const lock = thread.frames.flatMap(({ locks }) => locks ?? []).find(({ address }) => address)?.address;
  const { object } = thread;
  return new TextScreen(
    thread.name || `#${thread.id}`,
    (width) => {
      const [heading, ...rest] = threadLines({ ...thread, frames: compact(thread.frames) });
      return [...wrapped(visible(heading), width, { bold: true }), ...rest.map(stackLine)];
    },
    () => [
      ...(object ? [opens(host, 'o', 'thread object', () => host.places.object(object))] : []),
      ...(lock ? [opens(host, 'm', 'first lock', () => host.places.object(lock))] : []),
    ],
  );
}

export function crashScreen(host: Host): Screen {
  return new TextScreen('Crash', (width) => {
    const reply = host.load({ query: 'crash' });
    const page = pageOf(reply);
    if (!page) return notice(reply, width);
    const facts = Object.entries(page.summary).flatMap(([key, value]) =>
      cellText(value) ? wrapped(`${key}: ${cellText(value)}`, width) : [],
    );
    return [...facts, [], ...[...stackLines(compact(page.rows as FrameRow[]))].map(stackLine)];
  });
}

export function threadsScreen(host: Host, group: boolean = false): Screen {
  return new ListScreen(host, {
    title: group ? 'Threads by stack' : 'Threads',
    question: { query: 'threads', args: { group } },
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
        run: () => host.replace(threadsScreen(host, !group)),
      },
    ],
  });
}
