// The roots of a dump, and the references that no field holds. They follow the rules that a core has, so that both give the same
// paths. A dump itself has roots only for the classes of the bootstrap loader, and no links at all.

import type { Address } from '../base/address.js';
import { resolveOnceWithProblems } from '../base/resolver.js';
import { DUMP } from '../formats/hprof/records.js';
import { isBuiltInLoader, isJdkName } from '../java/classes.js';
import type { HiddenLink } from '../java/reachability.js';
import type { Root, RootKind } from '../java/roots.js';
import { isFrame } from '../java/threads.js';
import { classesOf, type DumpClass } from './classes.js';
import type { Dump } from './dump.js';
import { readerOf } from './reader.js';
import { rootsIn } from './root-records.js';
import { type DumpThread, listedThreads } from './threads.js';

export interface DumpLinks {
  /** A root's `thread` is that thread's serial number, and its `slot` is the depth of its frame plus 1. */
  readonly roots: Root[];
  readonly links: HiddenLink[];
  /** For each class id, the mirror that each instance keeps alive. It is 0 for a class that is never unloaded. */
  readonly unloadableMirrors: Address[];
}

export const FRAMES_STEP = '<stack frames>';

const ROOT_KINDS: Readonly<Record<number, RootKind>> = {
  [DUMP.unknownRoot]: 'unknown',
  [DUMP.jniGlobal]: 'JNI global',
  [DUMP.jniLocal]: 'JNI local',
  [DUMP.frameRoot]: 'stack',
  [DUMP.nativeStackRoot]: 'JNI local',
  [DUMP.classRoot]: 'class',
  [DUMP.threadBlockRoot]: 'thread',
  [DUMP.monitorRoot]: 'monitor',
  [DUMP.threadRoot]: 'thread',
};

/** A hidden class, other than a lambda's, can be unloaded before its loader. The dump lacks most of what keeps one alive. */
const mayGoAlone = ({ internalName }: DumpClass): boolean =>
  /\+0x[0-9a-f]+;?$/.test(internalName) && !internalName.includes('$$Lambda');

function addClasses(dump: Dump, { roots, links, unloadableMirrors }: DumpLinks): void {
  const { scale } = dump.classList.format;
  const link = (from: Address, to: Address, name: string): void => {
    if (from !== 0 && to !== 0 && from !== to) links.push({ from, to, name });
  };
  for (const { object: loader, classes } of classesOf(dump).loaders) {
    const loaderClass = loader === 0 ? undefined : readerOf(dump).tryClassOf(loader);
    // If the loader is in the part of a dump that is cut off, its classes must still count.
    const isPermanent = !loaderClass || isBuiltInLoader(loaderClass);
    if (isPermanent && loaderClass) roots.push({ object: loader, kind: 'class loader' });
    for (const type of classes as DumpClass[]) {
      const { mirror, stated } = type;
      if (isPermanent) roots.push({ object: mirror, kind: mayGoAlone(type) ? 'loader data' : 'class' });
      else {
        link(loader, mirror, '<loaded class>');
        link(mirror, loader, '<class loader>');
        link(mirror, type.superclass?.mirror ?? 0, '<superclass>');
      }
      if (!isPermanent || mayGoAlone(type)) unloadableMirrors[type.id] = mirror;
      for (const field of stated.held) {
        const name = classesOf(dump).stated.nameOf(field);
        link(mirror, scale * field.target, name === '<resolved_references>' ? '<resolved constants>' : name);
      }
      if (type.isArray) continue;
      link(mirror, scale * (stated.record?.protectionDomain ?? 0), '<protection domain>');
      link(mirror, scale * (stated.record?.signers ?? 0), '<signers>');
    }
  }
}

export const dumpLinks = resolveOnceWithProblems((dump: Dump, task): DumpLinks => {
  const result: DumpLinks = { roots: [], links: [], unloadableMirrors: classesOf(dump).byId.map(() => 0) };
  addClasses(dump, result);
  const threads = listedThreads(dump, task);
  const mounted = new Set([...threads.values()].map(({ carries }) => carries));
  // The roots of one thread follow each other, so its stack is read once.
  let last: { thread: DumpThread; stack: DumpThread['stack'] } | undefined;
  const isInJdk = (thread: DumpThread | undefined, depth: number): boolean => {
    if (!thread || (thread.isVirtual && !mounted.has(thread))) return false;
    if (last?.thread !== thread) last = { thread, stack: thread.stack };
    const frame = last.stack[depth];
    return frame !== undefined && isFrame(frame) && isJdkName(frame.method.className);
  };
  for (const { tag, object, thread: serial, detail } of rootsIn(dump)) {
    const thread = threads.get(serial);
    const isThread = tag === DUMP.threadRoot;
    const root = {
      object,
      kind: ROOT_KINDS[tag],
      thread: serial || undefined,
      slot: isThread ? undefined : detail + 1,
      isExact: true,
      isBorrowed: tag === DUMP.frameRoot ? isInJdk(thread, detail) : undefined,
    };
    // A virtual thread that is not running is an ordinary object, which has its frames in the heap. A dump makes roots of both.
    if (!thread?.isVirtual || mounted.has(thread)) result.roots.push(root);
    else if (isThread) result.roots.push({ object, kind: 'unknown' });
    else if (object !== thread.object) result.links.push({ from: thread.object, to: object, name: FRAMES_STEP });
  }
  return result;
});
