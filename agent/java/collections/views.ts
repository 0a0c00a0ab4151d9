// The collections whose contents are those of another.

import type { Instance } from '../instance.js';
import type { Entry, Renderer, Renderers } from '../renderer.js';

type Transform = (entries: Iterable<Entry>, self: Instance) => Iterable<Entry>;

export function* reversed(entries: Iterable<Entry>): Generator<Entry> {
  yield* [...entries].reverse();
}

/** From 21, a LinkedHashMap's views can face either way. */
const inItsDirection: Transform = (entries, view) =>
  view.has('reversed') && view.number('reversed') !== 0 ? reversed(entries) : entries;

function* partOf(entries: Iterable<Entry>, part: keyof Entry, view: Instance): Generator<Entry> {
  for (const entry of inItsDirection(entries, view)) yield { value: entry[part] ?? 0 };
}

export function* stretch(entries: Iterable<Entry>, start: number, end: number): Generator<Entry> {
  let index = 0;
  for (const entry of entries) {
    if (index >= end) return;
    if (index++ >= start) yield entry;
  }
}

/** The other collection is in the first of these fields that the class has. */
export const over = (fields: string[], transform: Transform = (entries) => entries, isMap?: boolean): Renderer => ({
  contents(self, open) {
    const inner = open(self.reference(self.fieldAmong(...fields)));
    return inner && { isMap: isMap ?? inner.isMap, entries: transform(inner.entries, self), cycles: inner.cycles };
  },
});

export const wrapping = (field: string): Renderer => over([field]);
export const keysOf = (field: string): Renderer =>
  over([field], (entries, self) => partOf(entries, 'key', self), false);
export const valuesOf = (field: string): Renderer =>
  over([field], (entries, self) => partOf(entries, 'value', self), false);
const subList = over(['root', 'this$0', 'l'], (entries, view) =>
  stretch(entries, view.number('offset'), view.number('offset') + view.number('size')),
);

const descending: Renderer = {
  // A sub-map cannot be listed, since finding its bounds would mean running its comparator.
  contents: (self, open) =>
    self.number('fromStart') && self.number('toEnd') ? over(['m'], reversed).contents?.(self, open) : undefined,
};

const MAPS_WITH_VIEWS = ['HashMap', 'Hashtable', 'WeakHashMap', 'IdentityHashMap', 'EnumMap', 'TreeMap'];

export const VIEWS: Renderers = {
  ...Object.fromEntries(
    MAPS_WITH_VIEWS.flatMap((name) => [
      [`java/util/${name}$KeySet`, over(['m', 'this$0'], (entries, self) => partOf(entries, 'key', self), false)],
      [`java/util/${name}$${name === 'Hashtable' ? 'ValueCollection' : 'Values'}`, valuesOf('this$0')],
      [`java/util/${name}$EntrySet`, wrapping('this$0')],
    ]),
  ),
  'java/util/AbstractMap$1': keysOf('this$0'),
  'java/util/AbstractMap$2': valuesOf('this$0'),
  'java/util/TreeMap$DescendingSubMap': descending,
  'java/util/concurrent/ConcurrentHashMap$EntrySetView': wrapping('map'),
  'java/util/concurrent/ConcurrentSkipListMap$KeySet': keysOf('m'),
  'java/util/concurrent/ConcurrentSkipListMap$Values': valuesOf('m'),
  'java/util/concurrent/CopyOnWriteArrayList$COWSubList': subList,
  'java/util/HashSet': keysOf('map'),
  'java/util/TreeSet': keysOf('m'),
  'java/util/LinkedHashMap$LinkedKeySet': keysOf('this$0'),
  'java/util/LinkedHashMap$LinkedEntrySet': over(['this$0'], inItsDirection),
  'java/util/LinkedHashMap$LinkedValues': valuesOf('this$0'),
  'java/util/SubList': subList,
  'java/util/AbstractList$SubList': subList,
  'java/util/ArrayList$SubList': subList,
  'java/util/ImmutableCollections$SubList': subList,
  'java/util/ReverseOrderListView': over(['base'], reversed),
  'java/util/ReverseOrderDequeView': over(['base'], reversed),
  'java/util/LinkedList$ReverseOrderLinkedListView': over(['list'], reversed),
  'java/util/LinkedHashMap$ReversedLinkedHashMapView': over(['base'], reversed),
  'java/util/LinkedHashSet$1ReverseLinkedHashSetView': over(['this$0'], reversed),
  'java/util/Collections$SetFromMap': keysOf('m'),
  'java/util/Collections$AsLIFOQueue': wrapping('q'),
  'java/util/Collections$UnmodifiableCollection': wrapping('c'),
  'java/util/Collections$SynchronizedCollection': wrapping('c'),
  'java/util/Collections$CheckedCollection': wrapping('c'),
  'java/util/Collections$UnmodifiableMap': wrapping('m'),
  'java/util/Collections$SynchronizedMap': wrapping('m'),
  'java/util/Collections$CheckedMap': wrapping('m'),
  'java/util/concurrent/ConcurrentHashMap$KeySetView': keysOf('map'),
  'java/util/concurrent/ConcurrentHashMap$ValuesView': valuesOf('map'),
  'java/util/concurrent/ConcurrentSkipListSet': keysOf('m'),
  'java/util/concurrent/CopyOnWriteArraySet': wrapping('al'),
  'java/util/concurrent/DelayQueue': wrapping('q'),
};
