// The state that the library's views and the commands share while they read one image.

import { type JavaImage, javaHeapOf, vmOf } from '../analysis/image.js';
import { badInput, ImageError } from '../base/errors.js';
import { reportImageProblems } from '../base/resolver.js';
import { Task } from '../base/task.js';
import { NeedsVm } from '../hprof/dump-files.js';
import type { HeapSource } from '../java/heap-source.js';
import type { ObjectReader } from '../java/object-reader.js';
import type { Vm } from '../typedb/vm.js';

/** What all the views of one open image share: the image, and the record of what could not be read. */
export class Reading {
  /** Whether the last field that was read is a Java long, which its value does not show. */
  lastWasLong = false;
  private isClosed = false;
  private reader?: ObjectReader;

  constructor(
    readonly image: JavaImage,
    readonly task: Task,
  ) {
    reportImageProblems(image, this.task);
  }

  /** Throws for a heap dump. */
  get vm(): Vm {
    return vmOf(this.image);
  }

  get heap(): HeapSource {
    return javaHeapOf(this.image);
  }

  get objects(): ObjectReader {
    this.reader ??= this.heap.objects(this.task);
    return this.reader;
  }

  /** Runs one read. If the image cannot answer, that is thrown, and is also among the problems from then on. */
  read<T>(what: string, step: () => T): T {
    if (this.isClosed) throw badInput('the image is closed; call close() after the last use of its objects');
    try {
      return step();
    } catch (error) {
      if (error instanceof ImageError && error.kind !== 'bad-input' && !(error instanceof NeedsVm))
        this.task.recover(what, error);
      throw error;
    }
  }

  /** The same for each step of an iteration. */
  *each<T>(what: string, start: () => Iterable<T>): Generator<T> {
    const iterator = this.read(what, () => start()[Symbol.iterator]());
    const next = (): IteratorResult<T> => iterator.next();
    for (let step = this.read(what, next); !step.done; step = this.read(what, next)) yield step.value;
  }

  /**
   * Runs work with a task of its own, and then adds that task's problems. It is for work that tells "absent" from
   * "unreadable" by whether it met a problem itself.
   */
  apart<T>(what: string, work: (task: Task) => T): T {
    const own = new Task(this.task.progress);
    try {
      return this.read(what, () => work(own));
    } finally {
      this.task.absorb(own);
    }
  }

  close(): void {
    if (!this.isClosed) this.image.close();
    this.isClosed = true;
  }
}
