import { stripVTControlCharacters } from 'node:util';
import { render } from 'ink-testing-library';
import stringWidth from 'string-width';
import { afterEach, expect, vi } from 'vitest';
import { Session } from '../../src/queries/session.ts';
import { Pager } from '../../src/service/pager.ts';
import { Inspector } from '../../src/ui/inspector.ts';
import { Keys } from '../../src/ui/keys.ts';
import { Painter } from '../../src/ui/painter.tsx';
import { VERSION_1 } from './cli.ts';

export const KEY = {
  enter: '\r',
  escape: '\x1b',
  tab: '\t',
  up: '\x1b[A',
  down: '\x1b[B',
  right: '\x1b[C',
  left: '\x1b[D',
  end: '\x1b[F',
  pageDown: '\x1b[6~',
};
const SIZE = { columns: 80, rows: 24 };

const session = new Session({});
const mounted = [];
afterEach(() => {
  for (const ink of mounted.splice(0)) ink.unmount();
});

/** Answers on this thread, a moment later, as the worker would. */
export function localEngine() {
  const pager = new Pager(session, () => 0, vi.fn());
  return { ask: async (request) => pager.answer(request), cancel: vi.fn() };
}

/** The inspector under Ink at 80x24. `press` gives the screen once nothing is loading, and checks that it fits. */
export function inspect(images = { before: VERSION_1.before, current: VERSION_1.after }, engine = localEngine()) {
  const quit = vi.fn();
  const inspector = new Inspector(images, engine, SIZE, quit);
  const ink = render(<Keys inspector={inspector} />);
  mounted.push(ink);
  const painter = new Painter(false);
  const text = () =>
    inspector.frame
      .map((line) =>
        line
          .map((part) => part.text)
          .join('')
          .trimEnd(),
      )
      .join('\n');
  const until = (check) => vi.waitFor(check, { timeout: 30_000, interval: 2 });
  async function type(key) {
    const { frame } = inspector;
    await until(() => expect(ink.stdin.listenerCount('readable')).toBeGreaterThan(0));
    ink.stdin.write(key);
    await until(() => expect(inspector.frame).not.toBe(frame));
  }
  async function drawn() {
    const painted = painter.linesOf(inspector.frame, SIZE.columns).join('\n');
    expect(stripVTControlCharacters(painted).replace(/ +$/gm, '')).toBe(text());
    const lines = text().split('\n');
    expect(lines).toHaveLength(SIZE.rows - 1);
    expect(Math.max(...lines.map((line) => stringWidth(line)))).toBeLessThanOrEqual(SIZE.columns);
    return text();
  }
  const idle = () => until(() => expect(inspector.isIdle).toBe(true));
  async function press(...keys) {
    await idle();
    for (const key of keys) {
      await type(key);
      await idle();
    }
    return drawn();
  }
  return { press, type, drawn, quit };
}

export const selectedLine = (screen) => screen.split('\n').find((line) => line.startsWith('›'));
