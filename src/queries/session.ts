// Opens images for queries, and closes them when the run ends.

import { type OpenOptions, openImage } from '../../agent/api/open-image.js';
import type { ProgressListener, Task } from '../../agent/base/task.js';
import { heapSourceOf } from '../../agent/hotspot/heap/heap-source.js';
import { Reading } from '../../agent/model/reading.js';
import type { Vm } from '../../agent/typedb/vm.js';
import type { Context } from './query.js';

/** How every image of a run is opened. */
export type ImageOptions = Omit<OpenOptions, 'fs' | 'progress'>;

/** Keeps images open from one query to the next. */
export class Session {
  private readonly images = new Map<string, Vm>();

  constructor(
    private readonly imageOptions: ImageOptions,
    private readonly streams: Pick<Context, 'input' | 'output'> = {},
  ) {}

  open(path: string, progress: ProgressListener): Vm {
    const vm = this.images.get(path) ?? openImage(path, { ...this.imageOptions, progress });
    this.images.set(path, vm);
    return vm;
  }

  context(target: string, task: Task, wantsWholeValues: boolean = false): Context {
    const open = (path: string): Vm => this.open(path, task.progress);
    return {
      target,
      task,
      open,
      withTarget: (path) => this.context(path, task, wantsWholeValues),
      newReading: () => new Reading(open(target), task),
      wantsWholeValues,
      ...this.streams,
      get heap() {
        return heapSourceOf(open(target));
      },
      get vm() {
        return open(target);
      },
    };
  }

  close(): void {
    for (const vm of this.images.values()) vm.close();
    this.images.clear();
  }
}
