import { ImageError } from '../../formats/errors.js';
import { type Address, byStart, hex, rangeAt } from '../../memory/address.js';
import { partialResolver } from '../../typedb/vm.js';
import { classLinks } from '../classes/class-links.js';
import { heapOf } from '../gc/heap.js';
import { isConservative } from '../roots/root.js';
import { runtimeRoots } from '../roots/roots.js';
import { AddressSet } from './address-set.js';
import { stackCandidates } from './candidates.js';
import { type ObjectReader, objectReader } from './object-reader.js';
import { tlabGaps } from './tlab-gaps.js';

const PROGRESS_EVERY = 1 << 15;

/** Reused memory keeps old headers. Parsing on from the nearest known object shows whether this is one of them. */
function liesInsideAnother(objects: ObjectReader, found: AddressSet, guess: Address): boolean {
  let address = found.previous(guess, rangeAt(heapOf(objects.vm).spaces, guess)?.start ?? guess);
  while (address < guess) {
    const type = objects.plausibleClass(address);
    if (!type) return false;
    address += objects.sizeOf(address, type);
  }
  return address > guess;
}

/**
 * The objects that any reference leads to, weak ones included. ZGC leaves unformatted holes, and Shenandoah dead objects
 * of unloaded classes, so their own heap inspection finds objects in this way too.
 */
export const tracedObjects = partialResolver((vm, task): { found: AddressSet; guessed: AddressSet } => {
  const objects = objectReader(vm, task);
  const { references } = objects;
  const { spaces } = heapOf(vm);
  const used = spaces.reduce((sum, { start, top }) => sum + top - start, 0);
  const found = new AddressSet(spaces);
  /** Those that only a word of a stack leads to, which may be long dead. */
  const guessed = new AddressSet(spaces);
  const pending: Address[] = [];
  const guesses: Address[] = [];
  let [visited, bytes, isGuessing] = [0, 0, false];
  let space = spaces[0];

  const enter = (object: Address): void => {
    if (found.has(object) || !objects.plausibleClass(object)) return;
    found.add(object);
    pending.push(object);
  };
  const follow = (slot: Address): void => {
    const target = references.inHeap(slot);
    if (target === 0 || found.has(target)) return;
    if (isGuessing) {
      guesses.push(target);
      return;
    }
    if (target < space.start || target >= space.top) space = rangeAt(spaces, target) ?? space;
    if (target >= space.start && target < space.top && target % objects.layout.alignment === 0) {
      found.add(target);
      pending.push(target);
    } else
      task.report({
        kind: 'corrupt',
        message: `the reference at ${hex(slot)} leads to ${hex(target)}, outside the used heap`,
        address: slot,
      });
  };
  const visit = (object: Address): void => {
    // The scanner reports a bad header when it gets there.
    const type = objects.classInHeader(object);
    if (!type) return;
    bytes += type.baseSize;
    const offsets = type.referenceOffsets;
    for (let index = 0; index < offsets.length; index++) follow(object + offsets[index]);
    if (type.kind === 'instance' || type.kind === 'primitiveArray' || !objects.plausibleClass(object)) return;
    const slots = objects.trailingSlots(object, type);
    if (slots) for (let slot = slots.start; slot < slots.end; slot += references.size) follow(slot);
    else for (const candidate of stackCandidates(vm, objects.chunkStack(object))) guesses.push(candidate.object);
  };
  const drain = (): void => {
    while (pending.length > 0) {
      if (++visited % PROGRESS_EVERY === 0) task.progress('Following references', bytes, used);
      try {
        visit(pending.pop() as Address);
      } catch (error) {
        // Missing heap pages are reported by the scanner too, once and with their size.
        if (!(error instanceof ImageError) || !rangeAt(spaces, error.address ?? 0))
          task.recover('following references', error);
      }
    }
  };

  const { roots, links } = classLinks(vm, task);
  for (const { object } of roots) enter(object);
  for (const { from, to } of links) for (const object of [from, to]) enter(object);
  for (const root of runtimeRoots(vm, task)) {
    if (isConservative(root)) guesses.push(root.object);
    else enter(root.object);
  }
  drain();
  // A stale word on a stack can lead to a dead object, whose references are not damage however wrong they are.
  isGuessing = true;
  const unused = tlabGaps(vm, task).sort(byStart);
  for (const guess of guesses) {
    if (
      found.has(guess) ||
      rangeAt(unused, guess) ||
      !objects.plausibleClass(guess) ||
      liesInsideAnother(objects, found, guess)
    )
      continue;
    guessed.add(guess);
    enter(guess);
    drain();
  }
  return { found, guessed };
});
