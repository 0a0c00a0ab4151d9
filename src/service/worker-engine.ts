// A front end's end of the connection to its worker.

import type { Worker } from 'node:worker_threads';
import { startThread } from '../../agent/io/program-files.js';
import type { ImageOptions } from '../queries/session.js';
import { CANCEL, type Engine, type Progress, type Reply, type Request } from './protocol.js';

/** Runs queries in a worker, so that the screen never waits for one. A worker that dies is replaced. */
export class WorkerEngine implements Engine {
  private readonly cancelFlag = new Int32Array(new SharedArrayBuffer(4));
  private worker: Worker;
  private listener?: { onReply(reply: Reply): void; onProgress(progress: Progress): void };

  constructor(private readonly imageOptions: ImageOptions) {
    this.worker = this.spawn();
  }

  ask(request: Request, onProgress: (progress: Progress) => void): Promise<Reply> {
    this.cancel(CANCEL.no);
    return new Promise((onReply) => {
      this.listener = { onReply, onProgress };
      this.worker.postMessage(request);
    });
  }

  cancel(level: number): void {
    Atomics.store(this.cancelFlag, 0, level);
  }

  async close(): Promise<void> {
    await this.worker.terminate();
  }

  private spawn(): Worker {
    return startThread('inspector-thread.cjs', {
      workerData: { imageOptions: this.imageOptions, cancelFlag: this.cancelFlag },
    })
      .on('message', (message: { reply: Reply } | { progress: Progress }) => {
        if ('reply' in message) this.listener?.onReply(message.reply);
        else this.listener?.onProgress(message.progress);
      })
      .on('error', (error: Error) => {
        const { listener } = this;
        this.listener = undefined;
        if (listener) this.worker = this.spawn();
        listener?.onReply({ error: `the query failed (${error.message})` });
      });
  }
}
