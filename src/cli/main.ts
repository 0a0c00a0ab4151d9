// Connects the command line to the real process: its arguments, streams and exit status.

import { prepareToExit } from './exit.js';
import { run } from './run.js';
import { processTerminal, type Terminal } from './terminal.js';

export async function main(inspect: Terminal['inspect']): Promise<void> {
  process.exitCode = await run(process.argv.slice(2), processTerminal(inspect));
  // By then nothing refers to the image's data, which makes the collection short.
  setImmediate(prepareToExit);
}
