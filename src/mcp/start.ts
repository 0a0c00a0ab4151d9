// Serves MCP on standard input and output, until the client closes those.

import { finished } from 'node:stream/promises';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import type { ImageOptions } from '../queries/session.js';
import { WorkerEngine } from '../service/worker-engine.js';
import { Calls, createServer } from './server.js';

export async function serve(images: readonly string[], imageOptions: ImageOptions): Promise<void> {
  const engine = new WorkerEngine({ ...imageOptions, only: images });
  const calls = new Calls(engine);
  const connection = serveStdio(() => createServer({ images, withContents: !imageOptions.hidesContents }, calls));
  try {
    await finished(process.stdin, { writable: false });
  } finally {
    await connection.close();
    await engine.close();
  }
}
