// Opens images for queries, and closes them when the run ends.

import { hideContents, type JavaImage, javaHeapOf, vmOf } from '../../agent/analysis/image.js';
import { type OpenOptions, openImage, openJavaImage } from '../../agent/api/open-image.js';
import { badInput } from '../../agent/base/errors.js';
import type { ProgressListener, Task } from '../../agent/base/task.js';
import { Reading } from '../../agent/model/reading.js';
import type { Vm } from '../../agent/typedb/vm.js';
import type { Context } from './query.js';

/** How every image of a run is opened. */
export type ImageOptions = Omit<OpenOptions, 'fs' | 'progress'> & {
  /** No other path may be opened. */
  readonly only?: readonly string[];
  readonly hidesContents?: boolean;
};

/** Keeps images open from one query to the next. */
export class Session {
  private readonly images = new Map<string, JavaImage>();

  constructor(
    private readonly imageOptions: ImageOptions,
    private readonly streams: Pick<Context, 'input' | 'output'> = {},
  ) {}

  /** `openFile` is used if the image is not open yet. */
  open(path: string, progress: ProgressListener, openFile: typeof openJavaImage = openJavaImage): JavaImage {
    const { only, hidesContents, ...options } = this.imageOptions;
    if (only && !only.includes(path)) throw badInput(`only these images can be opened: ${only.join(', ')}`);
    const image = this.images.get(path) ?? openFile(path, { ...options, progress });
    if (hidesContents) hideContents(image);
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
      withWholeValues: () => this.context(target, task, true),
      newReading: () => new Reading(open(target), task),
      wantsWholeValues,
      hidesContents: this.imageOptions.hidesContents ?? false,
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
