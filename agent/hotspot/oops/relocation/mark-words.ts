// The live objects of a collection that keeps its marks in the objects themselves, and slides them in address order.
// See HotSpot's gc/serial/serialFullGC.cpp.

import { type Address, hex, rangeAt, WORD } from '../../../base/address.js';
import type { Task } from '../../../base/task.js';
import { fullForwardeeOf, isForwarded } from '../../gc/forwarding/layout.js';
import { heapOf } from '../../gc/heap.js';
import type { Space } from '../../gc/heap-model.js';
import type { OopReader } from '../oop-reader.js';
import { LiveObjects } from './live-objects.js';

const PROGRESS_EVERY = 1 << 16;

class SpaceParser {
  private readonly forwardeeOf: (object: Address) => Address;
  private steps = 0;

  constructor(
    private readonly objects: OopReader,
    private readonly space: Space,
    private readonly task: Task,
  ) {
    this.forwardeeOf = fullForwardeeOf(objects.vm);
  }

  /** 0 if no object is here. */
  sizeAt(address: Address): number {
    const { objects, space } = this;
    if (++this.steps % PROGRESS_EVERY === 0)
      this.task.progress("Reading the collector's marks", address - space.start, space.top - space.start);
    const type = objects.plausibleClass(address);
    return type ? Math.max(objects.sizeOf(address, type), space.freeList?.smallestBlock ?? 0) : 0;
  }

  /** The first word of a run of dead objects is overwritten with the address of the next live one. */
  endOfDeadRun(address: Address): Address | undefined {
    const next = this.objects.memory.word(address);
    return next > address && next <= this.space.top && next % WORD === 0 ? next : undefined;
  }

  /** The end of the objects that stay where they are, or have arrived. Each has a plain header again. */
  endOfSettled(visit: (object: Address) => void): Address {
    let address = this.space.start;
    while (address < this.space.top && !isForwarded(this.objects.vm, address) && !this.endOfDeadRun(address)) {
      const size = this.sizeAt(address);
      if (size === 0) break;
      visit(address);
      address += size;
    }
    return address;
  }

  /** Visits the forwarded objects from here, if they lead to the top. Gives the end of their destinations, or where they broke off. */
  chain(
    from: Address,
    visit: (object: Address, destination: Address) => void,
  ): { end: Address } | { brokenAt: Address } {
    const { vm } = this.objects;
    let end = 0;
    for (let address = from; address < this.space.top; ) {
      const next = this.endOfDeadRun(address);
      if (next) {
        address = next;
        continue;
      }
      const size = isForwarded(vm, address) ? this.sizeAt(address) : 0;
      const destination = this.forwardeeOf(address);
      // Each follows the one before, unless that filled a space.
      if (size === 0 || (end !== 0 && destination !== end && !startsSpace(this.objects, destination)))
        return { brokenAt: address };
      visit(address, destination);
      // CMS gives no object less than its smallest block.
      end = destination + Math.max(size, rangeAt(heapOf(vm).spaces, destination)?.freeList?.smallestBlock ?? 0);
      address += size;
    }
    return { end };
  }
}

const startsSpace = ({ vm }: OopReader, address: Address): boolean =>
  rangeAt(heapOf(vm).spaces, address)?.start === address;

/** The order in which the collector empties the spaces. */
function inCompactionOrder(objects: OopReader): Space[] {
  const { spaces, collector } = heapOf(objects.vm);
  const used = spaces.filter(({ start, top, humongous }) => top > start && !humongous);
  const rank = ({ role }: Space): number => (collector.name === 'G1' ? 0 : ['old', 'eden', 'from', 'to'].indexOf(role));
  return used.sort((a, b) => rank(a) - rank(b));
}

/**
 * While a space is compacted, it has first the objects that have arrived, then the remains of old copies, and then the
 * objects that have yet to move. If an old copy's header is intact, so is the rest of it, and it can be read in place of
 * the new copy.
 */
export function liveObjectsInMarkWords(objects: OopReader, isMoving: boolean, task: Task): LiveObjects {
  const live = new LiveObjects();
  const { alignment } = objects.layout;
  /** Where the first object of the later spaces goes. */
  let following: Address | undefined;
  for (const space of inCompactionOrder(objects).reverse()) {
    const parser = new SpaceParser(objects, space, task);
    let start = parser.endOfSettled((object) => isMoving || live.add(object, object));
    let chain = parser.chain(start, () => {});
    if ('brokenAt' in chain && !isMoving) {
      const message = `the collector's marks break off at ${hex(chain.brokenAt)}, so live objects may be missed`;
      task.report({ kind: 'in-collection', message, address: chain.brokenAt });
    }
    while ('brokenAt' in chain) {
      start = Math.max(chain.brokenAt, start + alignment);
      while (start < space.top && !isForwarded(objects.vm, start)) start += alignment;
      chain = parser.chain(start, () => {});
    }
    // A space that is done has its new top, below which an earlier collection may have left its own forwarded objects.
    const isStale = following !== undefined && chain.end !== following && !startsSpace(objects, following);
    if (chain.end === 0 || (isMoving && isStale)) continue;
    const first = live.length;
    parser.chain(start, (object, destination) => live.add(object, destination));
    following = live.destinations.at(first);
  }
  return live;
}
