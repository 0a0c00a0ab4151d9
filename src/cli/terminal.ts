import { isUtf8 } from 'node:buffer';
import { once } from 'node:events';
import type { ProgressListener } from '../../agent/formats/task.js';
import type { FileLocations } from '../../agent/memory/file-search.js';
import { badInput } from '../queries/query.js';
import { visible } from '../queries/text.js';

/** What a command talks to. Tests give their own. */
export interface Terminal {
  readonly colour: boolean;
  readonly isInteractive: boolean;
  readonly progress: ProgressListener;
  write(text: string): Promise<void>;
  warn(message: string): void;
  readInput(): Promise<string>;
  /** Runs the inspector until the user quits. */
  inspect(images: readonly string[], locations: FileLocations): Promise<void>;
}

const QUIET_MS = 300;
const REDRAW_MS = 100;
const BAR_WIDTH = 24;

export function processTerminal(inspect: Terminal['inspect']): Terminal {
  const { stdout } = process;
  let nextDraw = performance.now() + QUIET_MS;
  let isBarShown = false;
  const clearBar = (): void => {
    if (isBarShown) process.stderr.write('\r\x1b[K');
    isBarShown = false;
  };
  process.on('exit', clearBar);
  stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') process.stderr.write(`coldspot: cannot write the answer: ${error.message}\n`);
    process.exit(error.code === 'EPIPE' ? 0 : 2);
  });
  return {
    colour: stdout.isTTY && !process.env.NO_COLOR,
    get isInteractive() {
      return stdout.isTTY && process.stdin.isTTY;
    },
    progress(label, done, total) {
      if (performance.now() < nextDraw || !process.stderr.isTTY) return;
      nextDraw = performance.now() + REDRAW_MS;
      isBarShown = true;
      const share = Math.min(1, done / Math.max(1, total));
      const bar = '#'.repeat(Math.round(share * BAR_WIDTH)).padEnd(BAR_WIDTH, '.');
      process.stderr.write(`\r[${bar}] ${Math.round(100 * share)}% ${visible(label)}\x1b[K`);
    },
    async write(text) {
      clearBar();
      if (!stdout.write(text)) await once(stdout, 'drain');
    },
    warn(message) {
      clearBar();
      process.stderr.write(`coldspot: ${visible(message)}\n`);
    },
    async readInput() {
      const bytes = Buffer.concat(await process.stdin.toArray());
      if (!isUtf8(bytes)) throw badInput('standard input is not UTF-8; save it as UTF-8, or convert it with iconv');
      return new TextDecoder().decode(bytes);
    },
    inspect,
  };
}
