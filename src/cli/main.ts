// Connects the command line to the real process: its arguments, streams and exit status.

import { prepareToExit } from './exit.js';
import { type FrontEnds, processTerminal, type Terminal } from './terminal.js';

/** What each bundle in bundles/ exports as `main`. */
export type Main = (frontEnds: FrontEnds) => Promise<void>;

export const mainOf =
  (run: (words: readonly string[], terminal: Terminal) => Promise<number>): Main =>
  async (frontEnds) => {
    process.exitCode = await run(process.argv.slice(2), processTerminal(frontEnds));
    // By then nothing refers to the image's data, which makes the collection short.
    setImmediate(prepareToExit);
  };
