// Connects the command line to the real process: its arguments, streams and exit status.

import { prepareToExit } from './exit.js';
import { run } from './run.js';
import { type FrontEnds, processTerminal } from './terminal.js';

export async function main(frontEnds: FrontEnds): Promise<void> {
  process.exitCode = await run(process.argv.slice(2), processTerminal(frontEnds));
  // By then nothing refers to the image's data, which makes the collection short.
  setImmediate(prepareToExit);
}
