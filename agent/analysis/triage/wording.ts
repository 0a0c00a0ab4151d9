// Turns each finding into its sentence, and into the row that the commands, the library, the inspector and the report all show.

import { hex } from '../../base/address.js';
import { formatBytes, grouped, MIB, percent, plural } from '../../base/figures.js';
import { asOperand, shellLine } from '../../base/shell.js';
import type { ClassSpace, Figures, LoaderClasses, Usage } from './figures.js';
import type { Cause, FindingType, Severity, TriageFinding } from './findings.js';
import { clauses, inFrame, madeBy, type Sentences, seconds, shareOfHeap } from './phrases.js';
import { THREAD_SENTENCES } from './thread-wording.js';

/** The VM counts every OutOfMemoryError that is not about metaspace as one about the heap. */
const ERROR_NAMES: Readonly<Record<string, string>> = { 'Java heap space': 'for a full heap or too large an array' };

const fullness = ({ used, limit }: Usage): string =>
  `${percent(used, limit)} full: ${formatBytes(used)} of ${formatBytes(limit)}`;
const lostHolder = ({ likelyHolders = [] }: { likelyHolders?: readonly string[] }): string =>
  `the dump has lost the holder, which is probably ${likelyHolders.join(' or ')}`;
const leakedLoaders = (
  { loaders, metaspace }: { loaders: number; metaspace: number | null },
  cause: Cause,
  fault: string,
): string =>
  `${grouped(loaders)} live ${cause.class} loaders ${fault}${metaspace === null ? '' : `, with ${formatBytes(metaspace)} of metaspace`}; one is held by ${cause.holder}`;

/** A holder by its owner, if it has one. `pathOf` then gives its path. */
const holderOf = ({ owner, holder }: Cause): string | undefined => owner ?? holder;
const pathOf = ({ owner, holder }: Cause): string | undefined => owner && `its path is ${holder}`;

const loaderWith = ({ classes, alike, namePattern }: LoaderClasses, cause: Cause): string =>
  clauses(
    `${cause.class}${cause.holder ? `, ${cause.holder},` : ''} has ${grouped(classes)} classes${2 * alike >= classes ? `, ${grouped(alike)} of them named ${namePattern}` : ''}`,
    madeBy(cause),
  );
const classesIn = ({ loaders, largest }: ClassSpace, cause: Cause): string =>
  largest ? `; one ${loaderWith(largest, cause)}` : `, for ${plural(loaders, 'loader')}`;

function descriptorLeak(figures: Figures['descriptor-leak'], cause: Cause): string {
  const { open, limit, growth, largest, isHolderKnown, errors, highest } = figures;
  const thrown =
    errors &&
    `${plural(errors, 'exception')} in the heap ${errors === 1 ? 'says' : 'say'} "Too many open files"${cause.frame ? `, thrown in ${cause.frame}` : ''}`;
  if (open === undefined || !largest)
    return clauses(
      `The JVM ran out of descriptors: ${thrown}`,
      highest && `a live object has descriptor ${grouped(highest)}`,
      'only a snapshot lists them',
    );
  const { count, kind, state, target, holder } = largest;
  return clauses(
    `${grouped(open)} descriptors are open${limit ? `, of at most ${grouped(limit)}` : ''}`,
    `${grouped(count)} are ${kind}s ${kind === 'socket' ? target : `like ${target}`}${state ? ` in ${state}` : ''}${growth ? `, ${grouped(growth)} more than in the earlier image` : ''}`,
    holder
      ? `they are held by ${holder}`
      : isHolderKnown && 'no live Java object has them, so they were dropped unclosed, or native code has them',
    cause.maker && `they are probably opened in ${cause.maker}`,
    thrown,
  );
}

const SENTENCES: Sentences = {
  crash({ description, collecting, mayHideEarlierFault, mappedFile }, { library, function: culprit, frame }) {
    const isNamedAlready = culprit === undefined || description.includes(culprit);
    const code = [
      library && `the code at fault is ${isNamedAlready ? 'in' : `${culprit} in`} ${library}`,
      frame && `${library ? 'under' : 'the thread was in'} ${frame}`,
    ];
    const parts = [
      `The JVM died: ${description}`,
      mappedFile &&
        `that is byte ${grouped(mappedFile.offset)} of the mapped file ${mappedFile.path}, which was probably truncated, or else could not be read`,
      code.filter(Boolean).join(', '),
      collecting,
      mayHideEarlierFault && 'what the image lacks may hide an earlier fault',
    ];
    return parts.filter(Boolean).join('; ');
  },
  'out-of-memory'({ message, place, heap, holder }, cause) {
    const thrown = `Thread "${cause.thread}" threw OutOfMemoryError${message ? ` (${message})` : ''}${inFrame(cause.frame)}${place ? ` (${place})` : ''}`;
    if (!heap) return thrown;
    const { live, dumped, limit } = heap;
    const contents =
      holder?.instances === undefined ? '' : `, with ${plural(holder.instances, `${cause.class} object`)}`;
    return [
      thrown,
      holder
        ? `${holder.isGuess ? 'probably ' : ''}${holderOf(cause)} retains ${shareOfHeap({ retained: holder.retained, live })}${contents}`
        : `nothing stands out in the live heap of ${formatBytes(live)}`,
      limit &&
        dumped < limit / 2 &&
        `the heap was only ${percent(dumped, limit)} full, so the request was large, or was for metaspace`,
    ]
      .filter(Boolean)
      .join('; ');
  },
  'unreached-objects': ({ bytes, dumped }, cause) =>
    `No root in the dump leads to ${formatBytes(bytes)}, ${percent(bytes, dumped)} of it, mostly ${cause.class}; that is garbage, or is held by what a dump lacks, such as a ClassValue`,
  'thrown-errors'({ counts }) {
    const kinds = Object.entries(counts).map(([kind, count]) => `${ERROR_NAMES[kind] ?? kind}: ${grouped(count)}`);
    return `The JVM has thrown OutOfMemoryError (${kinds.join(', ')})`;
  },
  'errors-in-heap': ({ resource, count }, { frame }) =>
    `The JVM has run out of ${resource}: ${plural(count, 'OutOfMemoryError')} for that ${count === 1 ? 'is' : 'are'} still in the heap${frame ? `, thrown in ${frame}` : ''}`,
  ...THREAD_SENTENCES,
  'descriptor-leak': descriptorLeak,
  'humongous-waste': ({ objects, bytes, wasted, regionSize, limit }, cause) =>
    clauses(
      `${plural(objects, 'humongous object')}, mostly ${cause.class} in ${holderOf(cause)}, each take whole regions${regionSize ? ` of ${formatBytes(regionSize)}` : ''}`,
      `they have ${formatBytes(bytes)}, and ${formatBytes(wasted)}${limit ? `, ${percent(wasted, limit)} of the heap,` : ''} is wasted in the regions' tails`,
      'smaller objects, or larger regions (-XX:G1HeapRegionSize), would fit',
    ),
  'temporary-buffers': ({ bytes, buffers, limit }) =>
    clauses(
      `The threads' sun.nio.ch.Util buffer caches keep ${plural(buffers, 'direct buffer')} with ${formatBytes(bytes)}${limit ? `, ${percent(bytes, limit)} of the limit on direct buffers` : ''}`,
      'NIO copies each heap buffer through one, and -Djdk.nio.maxCachedBufferSize bounds those that it keeps',
    ),
  'zlib-streams': ({ count, unreachable, bytes }, cause) =>
    clauses(
      `${plural(count, `${cause.class} object`)} were never ended, and keep about ${formatBytes(bytes)} of zlib's native memory`,
      cause.holder
        ? `most are held by ${holderOf(cause)}`
        : `${grouped(unreachable)} of them are unreachable, and wait for a collection`,
      madeBy(cause),
    ),
  'holder-growth': ({ growth, retained }, { holder }) =>
    `${holder} grew by ${formatBytes(growth)}, and now retains ${formatBytes(retained)}`,
  'thread-growth': ({ before, after }) => `The number of threads grew from ${grouped(before)} to ${grouped(after)}`,
  'loader-growth': ({ growth, after }, cause) =>
    `There are ${grouped(growth)} more loaders of the class ${cause.class}, and now ${grouped(after)}`,
  'native-growth': ({ category, growth, after, buffers }, { holder }) =>
    clauses(
      `Memory outside the heap (${category}) grew by ${formatBytes(growth)}, to ${formatBytes(after)}`,
      buffers && `that is direct buffers${holder ? `, most of them held by ${holder}` : ''}`,
    ),
  'class-retains-heap': (figures, cause) =>
    `${grouped(figures.instances)} ${cause.class} objects retain ${shareOfHeap(figures)}; ${figures.likelyHolders?.length ? lostHolder(figures) : `the largest is under ${cause.holder}`}`,
  'object-retains-heap'(figures, cause) {
    const { typical } = figures;
    const contents = typical && `, with ${plural(typical.instances, `${typical.class} object`)}`;
    return clauses(
      `${cause.class ? `A ${cause.class} in ` : ''}${holderOf(cause)} retains ${shareOfHeap(figures)}${contents ?? ''}`,
      figures.likelyHolders?.length ? lostHolder(figures) : pathOf(cause),
    );
  },
  'heap-limit': ({ used, limit }) =>
    `Live objects fill ${percent(used, limit)} of the heap: ${formatBytes(used)} of ${formatBytes(limit)} (-Xmx)`,
  'loader-copies': (figures, cause) => leakedLoaders(figures, cause, `each have a copy of ${figures.copiedClass}`),
  'generated-classes': (figures, cause) => `One ${loaderWith(figures, cause)}`,
  'alike-loaders': (figures, cause) => leakedLoaders(figures, cause, `have ${grouped(figures.classes)} classes`),
  'direct-buffers'({ used, limit, largestGroup: group }, { holder }) {
    const fate = holder === undefined ? 'are unreachable, and wait for a collection' : `are held by ${holder}`;
    const most = group ? `; ${grouped(group.count)} of them, with ${formatBytes(group.bytes)}, ${fate}` : '';
    return `Direct buffers take ${formatBytes(used)}, ${percent(used, limit)} of their limit${most}`;
  },
  'malloc-in-use'({ bytes, directBuffers, mostly }, cause, quote) {
    const total = `Native code has ${formatBytes(bytes)} from malloc${directBuffers >= MIB ? ', beside direct buffers' : ''}`;
    if ('blocks' in mostly) {
      const { count, size, hint } = mostly.blocks;
      return `${total}; the most is in ${plural(count, 'block')} of ${grouped(size)} bytes${hint ? `, each like ${hint}` : ''}${quote === undefined ? '' : `, and one starts with "${quote}"`}`;
    }
    const { owners } = mostly;
    const fate = cause.holder === undefined ? 'are unreachable' : `are held by ${cause.holder}`;
    return clauses(
      total,
      `${formatBytes(owners.bytes)} of it belongs to ${cause.class} objects, of which ${grouped(owners.count)} ${fate}`,
      madeBy(cause),
    );
  },
  'malloc-keeps-freed': ({ bytes, arenas }) =>
    `malloc keeps ${formatBytes(bytes)} that was freed, in ${plural(arenas, 'arena')}`,
  'unowned-memory': ({ bytes, allocator, owners }, cause) =>
    clauses(
      `${formatBytes(bytes)} is resident in mappings that ${allocator === 'glibc' ? 'neither the JVM nor malloc owns' : `may be ${allocator}'s`}`,
      owners &&
        `${plural(owners.count, `${cause.class} object`)} point into those, and ${grouped(owners.unreachable)} of them are unreachable`,
      madeBy(cause),
    ),
  'metaspace-limit': (figures, cause) =>
    `Metaspace is ${fullness(figures)} (-XX:MaxMetaspaceSize)${classesIn(figures, cause)}`,
  'class-space-limit': (figures, cause) =>
    `The compressed class space is ${fullness(figures)} (-XX:CompressedClassSpaceSize)${classesIn(figures, cause)}`,
  'code-cache-limit'(figures) {
    const effect = figures.hasStoppedCompilers ? 'and has stopped the compilers' : 'so new code may stay interpreted';
    return `The code cache is ${fullness(figures)} (-XX:ReservedCodeCacheSize), ${effect}`;
  },
  'container-limit'(figures) {
    const largest = figures.largest.map(({ category, resident }) => `${category} has ${formatBytes(resident)}`);
    return `The container's memory is ${fullness(figures)}, of which ${largest.join(' and ')}`;
  },
  'collection-time': ({ collections, paused, uptime }) =>
    `${plural(collections, 'collection')} have paused the JVM for ${seconds(paused)}, ${percent(paused, uptime)} of its first ${seconds(uptime)}`,
  'young-pauses': ({ collections, mean }) =>
    `${plural(collections, 'young collection')} took ${seconds(mean)} each on average`,
  'card-hot-spot'({ references, allReferences, arrays }, cause) {
    const slots =
      arrays === undefined ? `${cause.holder} has` : `The elements of ${plural(arrays, `${cause.class} array`)} have`;
    return `${slots} ${grouped(references)} of the ${grouped(allReferences)} old-to-young references, which each young collection must scan`;
  },
  corruption({ violations, first: { object, class: name, field, message } }) {
    const slot = name ? ` (${[name, field].filter(Boolean).join('.')})` : '';
    const where = object === undefined ? '' : ` at ${hex(object)}${slot}`;
    return `The JVM's memory is damaged in ${plural(violations, 'place')}; in the first${where}, ${message}`;
  },
};

/** The effects that say something which their cause's own sentence does not. */
const TOLD_EFFECTS: readonly FindingType[] = ['thrown-errors', 'errors-in-heap', 'heap-limit', 'container-limit'];

function sentenceOf<Type extends FindingType>(finding: TriageFinding<Type>, withQuotes: boolean): string {
  const { type, figures, cause = {}, quote, effects = [], because } = finding;
  const others = [because ?? [], effects.filter((effect) => TOLD_EFFECTS.includes(effect.type))].flat();
  const own = `${SENTENCES[type](figures, cause, withQuotes ? quote : undefined)}.`;
  return [own, ...others.map((other) => sentenceOf(other, withQuotes))].join(' ');
}

type Figure = string | number | boolean | null | undefined | readonly Figure[] | { readonly [name: string]: Figure };

/** What a finding's sentence is made from. docs/triage.md says which of it is stable. */
export type Evidence = {
  readonly type: string;
  readonly cause: Readonly<Record<string, string | undefined>>;
  readonly figures: { readonly [name: string]: Figure };
  /** The findings that were folded into this one, and for the end of a JVM the one that explains it. */
  readonly effects?: readonly Evidence[];
  readonly because?: Evidence;
};

const evidenceOf = ({ type, cause, figures, effects, because }: TriageFinding): Evidence => ({
  type,
  cause: { ...cause },
  figures: figures as Evidence['figures'],
  effects: effects?.map(evidenceOf),
  because: because && evidenceOf(because),
});

/** One finding of `triage`. */
export type FindingRow = {
  readonly severity: Severity;
  readonly kind: string;
  /** A sentence with the figures and the cause. A further one may give an effect. */
  readonly finding: string;
  /** The command line that shows more. */
  readonly next: string;
  readonly evidence: Evidence;
};

/** `images` are the paths of the images that were examined, the earlier one first. A quote is a sample of the application's data. */
export function findingRow(finding: TriageFinding, images: readonly string[], withQuotes: boolean = true): FindingRow {
  const { severity, kind } = finding;
  const [command, ...rest] = finding.next;
  const operands = images.slice(command === 'diff' ? 0 : -1).map(asOperand);
  const next = shellLine(['coldspot', command, ...operands, ...rest]);
  return { severity, kind, finding: sentenceOf(finding, withQuotes), next, evidence: evidenceOf(finding) };
}
