// The library's view of G1's remembered sets: `vm.remsets`.

import { measuredSets, type Pointers, pointersInto } from '../analysis/vm/remsets.js';
import { badInput } from '../base/errors.js';
import type { SetSummary } from '../hotspot/gc/g1/remsets/remembered-sets.js';
import type { Reading } from '../model/reading.js';
import { classView } from './java-object.js';
import { viewsOf } from './strict-view.js';
import type { ClassView } from './views.js';

export interface RemsetView extends SetSummary {
  /** The numbers of the regions that share it. */
  readonly regions: readonly number[];
  readonly kind: string;
  readonly state: string;
  /** Who points into one of its regions, by default the first: by source region and class. It walks the heap. */
  pointers(region?: number): (Omit<Pointers, 'type'> & { class: ClassView })[];
}

const remsetView = viewsOf<RemsetView>('a remembered set', {});

export function remsetViews(reading: Reading): RemsetView[] {
  const { vm, task } = reading;
  return measuredSets(vm, task).map((set) =>
    remsetView({
      regions: set.regions.map(({ index }) => index),
      kind: set.role,
      state: set.state,
      cards: set.cards,
      bytes: set.bytes,
      containers: set.containers,
      pointers(number = set.regions[0].index) {
        const region = set.regions.find(({ index }) => index === number);
        if (!region) throw badInput(`region ${number} does not share this remembered set; choose one of its regions`);
        const found = reading.read('a remembered set', () => pointersInto(vm, region, set, task));
        return found.map(({ type, ...pointers }) => ({ ...pointers, class: classView(reading, type) }));
      },
    }),
  );
}
