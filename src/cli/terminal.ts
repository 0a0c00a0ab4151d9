// The input and output of a command, behind an interface so that tests can supply their own.

import { isUtf8 } from 'node:buffer';
import { badInput } from '../../agent/base/errors.js';
import type { ProgressListener } from '../../agent/base/task.js';
import { uptimeMs } from '../../agent/base/waiting.js';
import type { ImageOptions } from '../queries/session.js';
import { visible } from '../queries/text.js';

/** What a command talks to. Tests give their own. */
export interface Terminal {
  readonly colour: boolean;
  readonly isInteractive: boolean;
  readonly progress: ProgressListener;
  /** Set once the reader of the answers has gone, as `head` does. */
  readonly isClosed?: boolean;
  /** Settles when the text has left this process. */
  write(text: string): Promise<void>;
  warn(message: string): void;
  readInput(): Promise<string>;
  /** Runs the inspector until the user quits. */
  inspect(images: readonly string[], imageOptions: ImageOptions): Promise<void>;
  /** Serves MCP until the client goes. */
  serve(images: readonly string[], imageOptions: ImageOptions): Promise<void>;
}

/** The front ends that have bundles of their own. */
export type FrontEnds = Pick<Terminal, 'inspect' | 'serve'>;

const QUIET_MS = 300;
const REDRAW_MS = 100;
const BAR_WIDTH = 24;

export function processTerminal(frontEnds: FrontEnds): Terminal {
  const { stdout } = process;
  let nextDraw = uptimeMs() + QUIET_MS;
  let isBarShown = false;
  const clearBar = (): void => {
    if (isBarShown) process.stderr.write('\r\x1b[K');
    isBarShown = false;
  };
  process.on('exit', clearBar);
  let isClosed = false;
  // The error event can be ignored, since a failed write also reports to its callback.
  for (const stream of [stdout, process.stderr]) stream.on('error', () => {});
  return {
    get isClosed() {
      return isClosed;
    },
    colour: stdout.isTTY && !process.env.NO_COLOR,
    get isInteractive() {
      return stdout.isTTY && process.stdin.isTTY;
    },
    progress(label, done, total) {
      if (uptimeMs() < nextDraw || !process.stderr.isTTY) return;
      nextDraw = uptimeMs() + REDRAW_MS;
      isBarShown = true;
      const share = Math.min(1, done / Math.max(1, total));
      const bar = '#'.repeat(Math.round(share * BAR_WIDTH)).padEnd(BAR_WIDTH, '.');
      process.stderr.write(`\r[${bar}] ${Math.round(100 * share)}% ${visible(label)}\x1b[K`);
    },
    async write(text) {
      clearBar();
      if (isClosed) return;
      const error = await new Promise<NodeJS.ErrnoException | null | undefined>((resolve) =>
        stdout.write(text, resolve),
      );
      isClosed = Boolean(error);
      if (error && error.code !== 'EPIPE') throw badInput(`cannot write the answer: ${error.message}`);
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
    ...frontEnds,
  };
}

/** A terminal that sends answers to standard error, for a command that writes a file to standard output. */
export const answeringOnStandardError = (terminal: Terminal): Terminal => ({
  ...terminal,
  colour: false,
  async write(text) {
    // Writing nothing takes the progress bar away.
    await terminal.write('');
    process.stderr.write(text);
  },
});
