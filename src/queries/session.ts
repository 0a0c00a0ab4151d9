// Opens images for queries, and closes them when the run ends.

import { type JavaImage, javaHeapOf, vmOf } from '../../agent/analysis/image.js';
import { type OpenOptions, openImage, openJavaImage } from '../../agent/api/open-image.js';
import type { ProgressListener, Task } from '../../agent/base/task.js';
import { Reading } from '../../agent/model/reading.js';
import type { Vm } from '../../agent/typedb/vm.js';
import type { Context } from './query.js';

/** How every image of a run is opened. */
export type ImageOptions = Omit<OpenOptions, 'fs' | 'progress'>;

/** Keeps images open from one query to the next. */
export class Session {
  private readonly images = new Map<string, JavaImage>();

  constructor(
    private readonly imageOptions: ImageOptions,
    private readonly streams: Pick<Context, 'input' | 'output'> = {},
  ) {}

  /** `openFile` is used if the image is not open yet. */
  open(path: string, progress: ProgressListener, openFile: typeof openJavaImage = openJavaImage): JavaImage {
    const image = this.images.get(path) ?? openFile(path, { ...this.imageOptions, progress });
    this.images.set(path, image);
    return image;
  }

  context(target: string, task: Task, wantsWholeValues: boolean = false): Context {
    const open: Context['open'] = (path, own) =>
      this.open(path, task.progress, (file, options) => openJavaImage(file, { ...options, ...own }));
    const openVm = (): Vm => vmOf(this.open(target, task.progress, openImage));
    return {
      target,
      task,
      open,
      withTarget: (path) => this.context(path, task, wantsWholeValues),
      newReading: () => new Reading(open(target), task),
      wantsWholeValues,
      ...this.streams,
      get heap() {
        return javaHeapOf(open(target));
      },
      get image() {
        return open(target);
      },
      get vm() {
        return openVm();
      },
    };
  }

  close(): void {
    for (const image of this.images.values()) image.close();
    this.images.clear();
  }
}
