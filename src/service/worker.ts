// The program of the worker thread of the inspector and the MCP server.

import { constants, getPriority, setPriority } from 'node:os';
import { parentPort, workerData } from 'node:worker_threads';
import { type ImageOptions, Session } from '../queries/session.js';
import { Pager } from './pager.js';
import type { Request } from './protocol.js';

const PROGRESS_MS = 200;
const NICENESS = 5;

// On Linux this lowers only the worker's thread, so that a key does not wait behind a heap walk.
setPriority(Math.min(getPriority() + NICENESS, constants.priority.PRIORITY_LOW));

const { imageOptions, cancelFlag } = workerData as { imageOptions: ImageOptions; cancelFlag: Int32Array };
const session = new Session(imageOptions);
let nextReport = 0;
const pager = new Pager(
  session,
  () => Atomics.load(cancelFlag, 0),
  (progress) => {
    if (performance.now() < nextReport) return;
    nextReport = performance.now() + PROGRESS_MS;
    parentPort?.postMessage({ progress });
  },
);

parentPort?.on('message', (request: Request) => {
  nextReport = performance.now() + PROGRESS_MS;
  parentPort?.postMessage({ reply: pager.answer(request) });
});
