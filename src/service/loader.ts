// Fetches answers for the inspector's screens, which ask for what they need each time that they update.

import { CANCEL, type Engine, type Progress, questionKey, type Reply, type Request } from './protocol.js';

const REPLIES_KEPT = 400;

const keyOf = (request: Request): string =>
  JSON.stringify([
    questionKey(request),
    request.filter ? [request.filter, request.shown] : '',
    request.sort,
    request.page ?? 0,
    request.exportTo,
  ]);

/**
 * It returns the replies that have arrived, fetches what the last update asked for and did not get, and cancels what is no
 * longer asked for.
 */
export class Loader {
  progress: Progress | undefined;
  private readonly replies = new Map<string, Reply>();
  private wanted: Request[] = [];
  private running: Request | undefined;

  constructor(
    private readonly engine: Engine,
    private readonly onChange: () => void,
  ) {}

  get isBusy(): boolean {
    return this.wanted.length > 0;
  }

  /** Undefined until the reply has come. */
  get(request: Request): Reply | undefined {
    const reply = this.replies.get(keyOf(request));
    if (!reply) this.wanted.push(request);
    return reply;
  }

  /** Updates the screen, and then fetches the first thing that it asked for and did not get. */
  duringUpdate(update: () => void): void {
    this.wanted = [];
    update();
    const { running, wanted } = this;
    if (!running) void this.fetch(wanted.at(0));
    else if (!wanted.some((request) => keyOf(request) === keyOf(running))) {
      this.engine.cancel(
        wanted.some((request) => questionKey(request) === questionKey(running)) ? CANCEL.rows : CANCEL.all,
      );
    }
  }

  /** Gives up on what the screen is waiting for, until `retry`. */
  cancel(): void {
    for (const request of this.wanted) this.replies.set(keyOf(request), { cancelled: true });
  }

  retry(): void {
    for (const [key, reply] of this.replies) if ('cancelled' in reply) this.replies.delete(key);
  }

  private async fetch(request: Request | undefined): Promise<void> {
    if (!request) return;
    this.running = request;
    const reply = await this.engine.ask(request, (progress) => {
      this.progress = progress;
      this.onChange();
    });
    if (!('cancelled' in reply)) this.replies.set(keyOf(request), reply);
    if (this.replies.size > REPLIES_KEPT) this.replies.delete(this.replies.keys().next().value as string);
    this.running = undefined;
    this.progress = undefined;
    this.onChange();
  }
}
