import { render } from 'ink';
import { App } from './app.js';
import type { Engine } from './engine/protocol.js';
import { Inspector } from './inspector.js';
import type { Host } from './screen.js';

const CLEAR = '\x1b[2J\x1b[H';
const ENTER_ALTERNATE_SCREEN = `\x1b[?1049h${CLEAR}`;
const LEAVE_ALTERNATE_SCREEN = '\x1b[?1049l\x1b[?25h';

/** Takes over the terminal until the user quits, and restores it on every way out. */
export async function mount(images: Host['images'], engine: Engine): Promise<void> {
  const { stdout } = process;
  let isRestored = false;
  const restore = (): void => {
    if (!isRestored) stdout.write(LEAVE_ALTERNATE_SCREEN);
    isRestored = true;
  };
  const size = (): { columns: number; rows: number } => ({ columns: stdout.columns || 80, rows: stdout.rows || 24 });
  const inspector = new Inspector(images, engine, size(), () => ink.unmount());
  stdout.write(ENTER_ALTERNATE_SCREEN);
  // The terminal rewraps what it shows, so after a resize Ink no longer knows which lines are its own.
  stdout.on('resize', () => {
    ink.clear();
    stdout.write(CLEAR);
    inspector.resize(size());
  });
  const ink = render(<App inspector={inspector} colour={!process.env.NO_COLOR} />, {
    exitOnCtrlC: false,
    patchConsole: false,
    maxFps: 120,
  });
  const leave = (): void => {
    ink.unmount();
    restore();
  };
  process.on('exit', leave).on('uncaughtExceptionMonitor', leave);
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT']) {
    process.once(signal, () => {
      leave();
      process.kill(process.pid, signal);
    });
  }
  try {
    await ink.waitUntilExit();
  } finally {
    restore();
  }
}
