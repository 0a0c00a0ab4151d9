// The library's views of memory: `vm.footprint` and `vm.loaders`.

import { allocatorOf } from '../analysis/memory/allocator.js';
import { type BufferUse, bufferUse } from '../analysis/memory/buffers.js';
import { type CodeUse, codeUse, type Footprint, footprintOf, nmtSummary } from '../analysis/memory/footprint.js';
import { type LoaderUse, loaderTree, loaderUse } from '../analysis/memory/loaders.js';
import { type MallocUse, mallocUse } from '../analysis/memory/malloc-use.js';
import type { Address } from '../base/address.js';
import { ImageError } from '../base/errors.js';
import type { NmtCategory } from '../hotspot/runtime/nmt/summary.js';
import type { Reading } from '../model/reading.js';
import { javaObject } from './java-object.js';
import { viewsOf } from './strict-view.js';
import type { JavaObject } from './views.js';

/** Each member is worked out when it is first read. A heap dump has only `buffers`. */
export interface FootprintView extends Footprint {
  readonly malloc: MallocUse;
  readonly buffers: readonly BufferUse[];
  readonly code: readonly CodeUse[];
  /** Native Memory Tracking's figures. It throws if that was off. */
  readonly nmt: readonly NmtCategory[];
}

const asFootprint = viewsOf<FootprintView>('the footprint', {});

export function footprintView(reading: Reading): FootprintView {
  const { image, task } = reading;
  const footprint = (): Footprint => reading.read('the footprint', () => footprintOf(reading.vm, task));
  return asFootprint({
    get categories() {
      return footprint().categories;
    },
    get mappings() {
      return footprint().mappings;
    },
    get isEstimated() {
      return footprint().isEstimated;
    },
    get malloc() {
      return reading.read("malloc's arenas", () => {
        const allocator = allocatorOf(reading.vm);
        if (allocator === 'glibc') return mallocUse(reading.vm, task);
        throw new ImageError('unsupported', `this process used ${allocator}, whose blocks are not read`);
      });
    },
    get buffers() {
      return reading.read('the buffers', () => bufferUse(image, task));
    },
    get code() {
      return reading.read('the code cache', () => codeUse(reading.vm, task));
    },
    get nmt() {
      return reading.read("the VM's accounts", () => nmtSummary(reading.vm, task));
    },
  });
}

export interface LoaderView extends Omit<LoaderUse, 'object' | 'parent'> {
  /** Null for the bootstrap loader. */
  readonly object: JavaObject | null;
  readonly parent: LoaderView | undefined;
}

const loaderView = viewsOf<LoaderView>('a loader', { name: true });

export function loaderViews(reading: Reading): LoaderView[] {
  const views = new Map<Address | undefined, LoaderView>();
  for (const { object, parent, depth: _, ...rest } of loaderTree(loaderUse(reading.image, reading.task))) {
    const view = object === 0 ? null : javaObject(reading, object, reading.objects.classOf(object));
    views.set(object, loaderView({ ...rest, object: view, parent: views.get(parent) }));
  }
  return [...views.values()];
}
