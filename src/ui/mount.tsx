// Puts the inspector on a real terminal, with Ink.

import { render } from 'ink';
import type { Engine } from '../service/protocol.js';
import { Inspector } from './inspector.js';
import { Keys } from './keys.js';
import { Painter } from './painter.js';
import type { Host } from './screen.js';

const CLEAR = '\x1b[2J\x1b[H';
const ENTER_ALTERNATE_SCREEN = `\x1b[?1049h\x1b[?25l${CLEAR}`;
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
  const painter = new Painter(!process.env.NO_COLOR);
  let isDue = false;
  const paint = (): void => {
    isDue = false;
    if (!isRestored) stdout.write(painter.changesTo(inspector.frame, size().columns));
  };
  // Pasted keys come at once, and only their last frame is seen.
  inspector.subscribe(() => {
    if (!isDue) setImmediate(paint);
    isDue = true;
  });
  const ink = render(<Keys inspector={inspector} />, { exitOnCtrlC: false, patchConsole: false });
  paint();
  // On a resize the terminal rewraps what it shows, so all is drawn again.
  stdout.on('resize', () => {
    stdout.write(CLEAR);
    painter.forget();
    inspector.resize(size());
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
