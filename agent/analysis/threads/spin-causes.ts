// Looks in the heap for the reason why a thread spins: a map with a cycle, or a regular expression.

import type { Address } from '../../base/address.js';
import { orRedacted, REDACTED } from '../../base/redaction.js';
import { isCyclic } from '../../java/collections/cycles.js';
import type { Instance } from '../../java/instance.js';
import { callsOf, isFrame, type ThreadSnapshot } from '../../java/threads.js';
import { isAt, jdkFramesOf } from './frames.js';
import { objectsIn, type Stacks } from './stacks.js';

export type SpinCause =
  /** The object is the map or, if no frame has that, one of its nodes. */
  | { readonly is: 'cycle'; readonly object: Address; readonly class: string }
  | { readonly is: 'regex'; readonly pattern?: string; readonly characters?: number };

const IN_MAP = /^java\.util\.(Linked|Weak)?(Hash|Tree)(Map|Set)[.$]/;
const IN_REGEX = /^java\.util\.regex\./;
const LONGEST_PATTERN = 200;

/** A set has its map in a field, and so have a map's iterators and views. */
const mapBehind = (object: Instance): Instance[] =>
  ['map', 'm', 'this$0'].flatMap(
    (name) => (object.type.field(name)?.owner.name.startsWith('java.util.') && object.optional(name)) || [],
  );

function regexIn(held: readonly Instance[]): SpinCause {
  const matcher = held.find(({ type }) => type.name === 'java.util.regex.Matcher');
  const source = matcher?.optional('parentPattern')?.reference('pattern');
  const read = source && orRedacted(() => matcher?.objects.string(source, LONGEST_PATTERN));
  const { text, length } = (read !== REDACTED && read) || {};
  return {
    is: 'regex',
    pattern: text && (text.length < Number(length) ? `${text}…` : text),
    characters: matcher && matcher.number('to') - matcher.number('from'),
  };
}

export function spinCauseOf<T extends ThreadSnapshot>(stacks: Stacks<T>, thread: T): SpinCause | undefined {
  const top = jdkFramesOf(callsOf(thread));
  if (top.some((frame) => isAt(frame, IN_REGEX))) return regexIn(objectsIn(stacks, thread, jdkFramesOf(thread.stack)));
  // What is inlined into running compiled code is not known, so a map's method may be missing from such a stack.
  const hasGap = !isFrame(callsOf(thread)[0] ?? {});
  if (!hasGap && !top.some((frame) => isAt(frame, IN_MAP))) return undefined;
  const held = objectsIn(stacks, thread, thread.stack.filter(isFrame).slice(0, top.length + 1));
  const cyclic = [...new Set([...held, ...held.flatMap(mapBehind)])].filter(isCyclic);
  const found = cyclic.find(({ type }) => !type.name.includes('$')) ?? cyclic.at(0);
  return found && { is: 'cycle', object: found.address, class: found.type.name.replace(/\$.*/, '') };
}
