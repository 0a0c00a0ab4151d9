// Turns each finding into its sentence, and into the row that the commands, the library, the inspector and the report all show.

import { hex } from '../../base/address.js';
import { formatBytes, grouped, MIB, percent, plural } from '../../base/figures.js';
import { asOperand, shellLine } from '../../base/shell.js';
import type { Wait } from '../../java/threads.js';
import type { Cause, Figures, FindingType, Persistence, Severity, TriageFinding, Usage, Waiters } from './findings.js';

const MOST_THREADS_NAMED = 4;

const WAITS_FOR: Readonly<Record<Wait['kind'], string>> = {
  monitor: 'a monitor held by',
  lock: 'a lock held by',
  'write lock': 'a write lock blocked by',
  'read lock': 'a read lock blocked by',
  'class initialization': 'a class being initialized by',
  join: 'the end of',
  mutex: 'a pthread mutex held by',
};

const PERSISTENCE: Readonly<Record<Persistence, string>> = {
  'one image': '; a second image would show whether that lasts',
  'not in the earlier image': '; the earlier image does not show the same wait, so it may pass',
  'in both images': ', in both images',
};

/** The VM counts every OutOfMemoryError that is not about metaspace as one about the heap. */
const ERROR_NAMES: Readonly<Record<string, string>> = { 'Java heap space': 'for a full heap or too large an array' };

const inFrame = (frame: string | undefined): string => (frame ? ` in ${frame}` : '');
const seconds = (time: number): string => (time < 1 ? `${Math.round(1000 * time)} ms` : `${time.toFixed(1)} s`);
const fullness = ({ used, limit }: Usage): string =>
  `${percent(used, limit)} full: ${formatBytes(used)} of ${formatBytes(limit)}`;
const shareOfHeap = ({ retained, live }: { retained: number; live: number }): string =>
  `${formatBytes(retained)}, ${percent(retained, live)} of the live heap`;
const lostHolder = ({ likelyHolders = [] }: { likelyHolders?: readonly string[] }): string =>
  `the dump has lost the holder, which is probably ${likelyHolders.join(' or ')}`;
const someThreads = ({ first, count, frame }: Waiters): string =>
  `"${first}"${count > 1 ? ` and ${grouped(count - 1)} more` : ''}${inFrame(frame)}`;
const waitingFor = (waiters: Waiters, lock: Wait['kind']): string =>
  `${someThreads(waiters)} ${waiters.count === 1 ? 'waits' : 'wait'} for ${WAITS_FOR[lock]}`;
const leakedLoaders = (
  { loaders, metaspace }: { loaders: number; metaspace: number | null },
  cause: Cause,
  fault: string,
): string =>
  `${grouped(loaders)} live ${cause.class} loaders ${fault}${metaspace === null ? '' : `, with ${formatBytes(metaspace)} of metaspace`}; one is held by ${cause.holder}`;

type Sentences = { readonly [Type in FindingType]: (figures: Figures[Type], cause: Cause) => string };

const SENTENCES: Sentences = {
  crash({ description, collecting, mayHideEarlierFault }, { library, function: culprit, frame }) {
    const isNamedAlready = culprit === undefined || description.includes(culprit);
    const code = [
      library && `the code at fault is ${isNamedAlready ? 'in' : `${culprit} in`} ${library}`,
      frame && `${library ? 'under' : 'the thread was in'} ${frame}`,
    ];
    const parts = [
      `The JVM died: ${description}`,
      code.filter(Boolean).join(', '),
      collecting,
      mayHideEarlierFault && 'what the image lacks may hide an earlier fault',
    ];
    return parts.filter(Boolean).join('; ');
  },
  'out-of-memory'({ place, heap, holder }, cause) {
    const thrown = `Thread "${cause.thread}" threw OutOfMemoryError${inFrame(cause.frame)}${place ? ` (${place})` : ''}`;
    if (!heap) return thrown;
    const { live, dumped, limit } = heap;
    const contents =
      holder?.instances === undefined ? '' : `, with ${plural(holder.instances, `${cause.class} object`)}`;
    return [
      thrown,
      holder
        ? `${holder.isGuess ? 'probably ' : ''}${cause.holder} retains ${shareOfHeap({ retained: holder.retained, live })}${contents}`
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
  deadlock({ cycle, unlistedDeadlocks }, { thread, frame }) {
    const steps = cycle
      .slice(0, MOST_THREADS_NAMED)
      .map(({ waitsFor }, at) => `waits for ${WAITS_FOR[waitsFor]} "${cycle[(at + 1) % cycle.length].thread}"`);
    const rest = cycle.length > MOST_THREADS_NAMED ? ', and so on' : '';
    const others = unlistedDeadlocks > 0 ? ` (and ${plural(unlistedDeadlocks, 'more deadlock')})` : '';
    return `${plural(cycle.length, 'thread')} ${cycle.length === 1 ? 'is' : 'are'} deadlocked: "${thread}"${inFrame(frame)} ${steps.join(', which ')}${rest}${others}`;
  },
  'vm-stall'({ stall, threads, lasted }, { thread = '', frame }) {
    const who = someThreads({ first: thread, count: threads, frame });
    const wait =
      stall === 'safepoint'
        ? `The whole JVM waits for ${who} to reach a safepoint`
        : `A collection waits for ${who} to leave a JNI critical region`;
    return (
      wait + (typeof lasted === 'string' ? PERSISTENCE[lasted] : `, and has for ${Math.floor(lasted.seconds)} seconds`)
    );
  },
  'abandoned-lock': ({ lock, waiters }, { thread }) => `${waitingFor(waiters, lock)} "${thread}", which has ended`,
  'idle-holder': ({ lock, waiters, holderIs, doubt }, { thread, frame }) =>
    `${waitingFor(waiters, lock)} "${thread}", which is ${holderIs}${inFrame(frame)}${doubt ? PERSISTENCE[doubt] : ''}`,
  'crowded-lock': ({ lock, waiters }, { thread, frame }) =>
    `${plural(waiters.count, 'thread')}${inFrame(waiters.frame)} wait for ${WAITS_FOR[lock]} "${thread}"${inFrame(frame)}`,
  'holder-growth': ({ growth, retained }, { holder }) =>
    `${holder} grew by ${formatBytes(growth)}, and now retains ${formatBytes(retained)}`,
  'thread-growth': ({ before, after }) => `The number of threads grew from ${grouped(before)} to ${grouped(after)}`,
  'loader-growth': ({ growth, after }, cause) =>
    `There are ${grouped(growth)} more loaders of the class ${cause.class}, and now ${grouped(after)}`,
  'native-growth': ({ category, growth, after }) =>
    `Memory outside the heap (${category}) grew by ${formatBytes(growth)}, to ${formatBytes(after)}`,
  'class-retains-heap': (figures, cause) =>
    `${grouped(figures.instances)} ${cause.class} objects retain ${shareOfHeap(figures)}; ${figures.likelyHolders?.length ? lostHolder(figures) : `the largest is under ${cause.holder}`}`,
  'object-retains-heap'(figures, cause) {
    const { typical } = figures;
    const contents = typical && `, with ${plural(typical.instances, `${typical.class} object`)}`;
    return `${cause.class ? `A ${cause.class} in ` : ''}${cause.holder} retains ${shareOfHeap(figures)}${contents ?? ''}${figures.likelyHolders?.length ? `; ${lostHolder(figures)}` : ''}`;
  },
  'heap-limit': ({ used, limit }) =>
    `Live objects fill ${percent(used, limit)} of the heap: ${formatBytes(used)} of ${formatBytes(limit)} (-Xmx)`,
  'loader-copies': (figures, cause) => leakedLoaders(figures, cause, `each have a copy of ${figures.copiedClass}`),
  'alike-loaders': (figures, cause) => leakedLoaders(figures, cause, `have ${grouped(figures.classes)} classes`),
  'thread-leak': ({ threads, allThreads, namePattern, inFrame: there }, { frame }) =>
    `${grouped(threads)} of the ${grouped(allThreads)} threads are named "${namePattern}"${frame ? `, and ${grouped(there)} of those are in ${frame}` : ''}`,
  'finalizer-backlog': ({ queued }, { frame }) =>
    `${grouped(queued)} objects wait to be finalized${frame ? `, and the Finalizer thread is in ${frame}` : ''}`,
  'direct-buffers'({ used, limit, largestGroup: group }, { holder }) {
    const fate = holder === undefined ? 'are unreachable, and wait for a collection' : `are held by ${holder}`;
    const most = group ? `; ${grouped(group.count)} of them, with ${formatBytes(group.bytes)}, ${fate}` : '';
    return `Direct buffers take ${formatBytes(used)}, ${percent(used, limit)} of their limit${most}`;
  },
  'malloc-in-use'({ bytes, directBuffers, mostly }, cause) {
    const total = `Native code has ${formatBytes(bytes)} from malloc${directBuffers >= MIB ? ', beside direct buffers' : ''}`;
    if ('blocks' in mostly) {
      const { count, size, hint } = mostly.blocks;
      return `${total}; the most is in ${plural(count, 'block')} of ${grouped(size)} bytes${hint ? `, each like ${hint}` : ''}`;
    }
    const { owners } = mostly;
    const fate = cause.holder === undefined ? 'are unreachable' : `are held by ${cause.holder}`;
    return `${total}; ${formatBytes(owners.bytes)} of it belongs to ${cause.class} objects, of which ${grouped(owners.count)} ${fate}`;
  },
  'malloc-keeps-freed': ({ bytes, arenas }) =>
    `malloc keeps ${formatBytes(bytes)} that was freed, in ${plural(arenas, 'arena')}`,
  'unowned-memory': ({ bytes, allocator }) =>
    `${formatBytes(bytes)} is resident in mappings that ${allocator === 'glibc' ? 'neither the JVM nor malloc owns' : `may be ${allocator}'s`}`,
  'metaspace-limit': (figures) =>
    `Metaspace is ${fullness(figures)} (-XX:MaxMetaspaceSize), for ${plural(figures.loaders, 'loader')}`,
  'class-space-limit': (figures) =>
    `The compressed class space is ${fullness(figures)} (-XX:CompressedClassSpaceSize), for ${plural(figures.loaders, 'loader')}`,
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

function sentenceOf<Type extends FindingType>({ type, figures, cause = {}, quote }: TriageFinding<Type>): string {
  return `${SENTENCES[type](figures, cause)}${quote === undefined ? '' : `, and one starts with "${quote}"`}.`;
}

/** One finding of `triage`. */
export type FindingRow = {
  readonly severity: Severity;
  readonly kind: string;
  /** One sentence, with the figures and the cause. */
  readonly finding: string;
  /** The command line that shows the evidence. */
  readonly next: string;
};

/** `images` are the paths of the images that were examined, the earlier one first. */
export function findingRow(finding: TriageFinding, images: readonly string[]): FindingRow {
  const { severity, kind, evidence } = finding;
  const [command, ...rest] = evidence;
  const operands = images.slice(command === 'diff' ? 0 : -1).map(asOperand);
  return { severity, kind, finding: sentenceOf(finding), next: shellLine(['coldspot', command, ...operands, ...rest]) };
}
