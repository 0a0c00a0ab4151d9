// Names an element by its index or key, such as `[7]` or `["k17"]`.

import type { Address } from '../../../base/address.js';
import { entryIn } from '../../../java/collections/maps.js';
import { Instance } from '../../../java/instance.js';
import type { ObjectReader } from '../../../java/object-reader.js';
import { displayValue } from '../../../java/values/display.js';
import { collectionOf } from '../../../java/values/renderers.js';
import { threadLocalName } from '../../../java/values/thread-locals.js';
import type { ObjectGraph } from '../graph/object-graph.js';

const KEY_CHARACTERS = 60;
/** The index of a container with at most this many elements is quick to make again, so it is not kept. */
const FEW = 32;
/** In place of a key's node, for a key that is null or is the element itself. */
const KEY = { null: -1, itself: -2 } as const;

function keyText(objects: ObjectReader, key: Address): string {
  const text = threadLocalName(objects, key) ?? `${displayValue(objects, key, KEY_CHARACTERS)}`;
  const isString = key !== 0 && objects.classOf(key).internalName === 'java/lang/String';
  if (isString) return `"${text.replace(/["\\]/g, '\\$&')}"`;
  return text.length > 2 * KEY_CHARACTERS ? `${text.slice(0, 2 * KEY_CHARACTERS)}…` : text;
}

/** `["k17"]` for the value of a key, and `{"k17"}` for a key or a set's member. Undefined unless the holder is a map's node. */
export function entryName(objects: ObjectReader, holder: Address, target: Address): string | undefined {
  const node = new Instance(objects, holder);
  // A library's node may have the same fields, and references or other nodes in them.
  const entry = node.type.internalName.startsWith('java/') ? entryIn(node) : undefined;
  if (entry?.key === target) return `{${keyText(objects, target)}}`;
  return entry?.value === target ? `[${keyText(objects, entry.key)}]` : undefined;
}

/**
 * An index of one container: for each element's node, its position or the node of its key. It is sorted by the elements'
 * nodes.
 */
class ElementIndex {
  private pairs = new Int32Array(2 * FEW);
  count = 0;

  constructor(readonly isMap: boolean) {}

  add(node: number, place: number): void {
    if (node < 0) return;
    if (2 * this.count === this.pairs.length) {
      const grown = new Int32Array(2 * this.pairs.length);
      grown.set(this.pairs);
      this.pairs = grown;
    }
    this.pairs[2 * this.count] = place;
    this.pairs[2 * this.count++ + 1] = node;
  }

  sorted(): this {
    // Each pair is one 64-bit word with the node in its high half, so this sorts them by node.
    new BigUint64Array(this.pairs.buffer, 0, this.count).sort();
    return this;
  }

  of(node: number): number | undefined {
    let first = 0;
    for (let end = this.count; first < end; ) {
      const middle = (first + end) >>> 1;
      if (this.pairs[2 * middle + 1] < node) first = middle + 1;
      else end = middle;
    }
    return first < this.count && this.pairs[2 * first + 1] === node ? this.pairs[2 * first] : undefined;
  }
}

/** Says where in an array or collection an object is. A large one is gone through only once. */
export class ElementNames {
  private readonly known = new Map<number, ElementIndex>();

  constructor(private readonly graph: ObjectGraph) {}

  /**
   * The name of `node` within `container`. `holder` is what refers to it directly: the container, or one of its internals.
   */
  of(container: number, holder: number, node: number): string {
    const { graph } = this;
    const { objects } = graph;
    const target = graph.addressOf(node);
    const byKey = graph.typeOf(holder).isArray ? undefined : entryName(objects, graph.addressOf(holder), target);
    if (byKey) return byKey;
    const places = this.known.get(container) ?? this.placesIn(container);
    if (places.count > FEW) this.known.set(container, places);
    const place = places.of(node);
    // A view such as a subList lists only a part of what it keeps alive, so the element may have no position.
    if (place === undefined) return '[…]';
    if (!places.isMap) return `[${place}]`;
    if (place === KEY.itself) return `{${keyText(objects, target)}}`;
    return `[${keyText(objects, place === KEY.null ? 0 : graph.addressOf(place))}]`;
  }

  private placesIn(container: number): ElementIndex {
    const { graph } = this;
    const { objects } = graph;
    const address = graph.addressOf(container);
    const type = graph.typeOf(container);
    const contents = type.isArray ? undefined : collectionOf(objects, address);
    const places = new ElementIndex(contents?.isMap ?? false);
    const { start = 0, end = 0 } = objects.trailingOffsets(address, type) ?? {};
    let index = 0;
    for (let offset = start; offset < end; offset += objects.layout.referenceSize)
      places.add(graph.nodeAt(objects.referenceIn(address, offset)), index++);
    for (const { key, value } of contents?.entries ?? []) {
      places.add(graph.nodeAt(value), key === undefined ? index++ : graph.nodeAt(key));
      if (key) places.add(graph.nodeAt(key), KEY.itself);
    }
    return places.sorted();
  }
}
