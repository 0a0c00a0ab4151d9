// The fields whose values our readers rely on, and which redaction therefore keeps. A reader that uses a number or a string which
// is not listed here gets "redacted" from a redacted image.

import type { JavaField } from './classes.js';

const EVERY = /./;

/** By the class that declares them. For a reference, what is kept is its target's value, such as the text of a string. */
const DECLARED: readonly (readonly [classes: RegExp, fields: RegExp])[] = [
  // Names of classes, modules, loaders and threads, and stack traces.
  [/^java\/lang\/Class$/, /^classRedefinedCount$/],
  [/^java\/lang\/(ClassLoader|Module|ThreadGroup)$/, /^name$/],
  [/^java\/lang\/module\/ModuleDescriptor(\$Version)?$/, /^(version|rawVersionString)$/],
  [/^java\/lang\/Enum$/, /^(name|ordinal)$/],
  [/^java\/lang\/StackTraceElement$/, /^(declaringClass|methodName|fileName|lineNumber)$/],
  [/^java\/lang\/Thread(\$FieldHolder)?$/, /^(name|tid|daemon|priority|threadStatus|eetop)$/],
  [/^java\/lang\/VirtualThread$/, /^(state|objectWaiter|[A-Z_]+)$/],
  [/^jdk\/internal\/vm\/(Continuation|StackChunk)$/, EVERY],
  // Lengths of text, and references.
  [/^java\/lang\/(String|AbstractStringBuilder)$/, /^(coder|count|offset)$/],
  [/^java\/lang\/ref\/(SoftReference|ReferenceQueue)$/, /^(clock|timestamp|queueLength)$/],
  // Collections, locks and executors.
  [
    /^java\/util\/(concurrent\/)?[^/]*(List|Map|Set|Queue|Deque|Vector|Hashtable|Collections)[^/]*$/,
    /^(size|count|elementCount|baseCount|capacity|loadFactor|head|tail|takeIndex|n|offset|reversed|fromStart|toEnd|isData|top|base)$/,
  ],
  [/^scala\/collection\//, /(^|\$)(size0|_size|len|start|end|startIndex|endIndex|focus)$/],
  [/^clojure\/lang\/A?Persistent/, /^(cnt|shift|start|end|i|offset|hasNull)$/],
  [/^kotlin\/collections\//, /^(head|size|length|offset)$/],
  [/^java\/util\/concurrent\/ConcurrentHashMap\$CounterCell$/, /^value$/],
  [/^java\/util\/concurrent\/locks\/(AbstractQueued\w*Synchronizer|.*HoldCounter)$/, /^(state|count)$/],
  [/^java\/util\/concurrent\/ForkJoinPool$/, /^(parallelism|mode|config)$/],
  [
    /\/(concurrent|tomcat\/util\/threads)\/ThreadPoolExecutor(\$Worker)?$/,
    /^(corePoolSize|maximumPoolSize|completedTasks)$/,
  ],
  [/^java\/util\/concurrent\/ScheduledThreadPoolExecutor\$ScheduledFutureTask$/, /^time$/],
  [/^java\/util\/regex\/Matcher$/, /^(from|to)$/],
  // The pools of libraries/.
  [/\/hikari\/(HikariConfig|pool\/Pool(Base|Entry))$/, /^(poolName|maxPoolSize|state|lastBorrowed|lastAccessed)$/],
  [/\/jetty\/util\/(thread\/QueuedThreadPool|BlockingArrayQueue)$/, /^_(name|maxThreads|size|maxCapacity)$/],
  [/\/pool2\/impl\/\w+$/, /^(maxTotal|lastBorrow(Time|Instant))$/],
  [/\/pool\/impl\/\w+$/, /^_(numActive|maxActive|size)$/],
  [
    /\/tomcat\/jdbc\/pool\/(ConnectionPool|PooledConnection|PoolProperties)$/,
    /^(name|size|maxActive|timestamp|useDisposableConnectionFacade)$/,
  ],
  // Descriptors and native memory.
  [/^java\/io\/FileDescriptor$/, /^fd$/],
  [
    /^(java\/net|sun\/nio\/ch)\/\w*Socket(Impl|Adaptor|Address\$InetSocketAddressHolder)$/,
    /^(address|port|localport|timeout)$/,
  ],
  [/^sun\/nio\/ch\/SocketChannelImpl$/, /^remoteAddress$/],
  [/^java\/net\/Inet6Address\$Inet6AddressHolder$/, /^scope_id(_set)?$/],
  [/^java\/nio\/channels\/spi\/AbstractInterruptibleChannel$/, /^(open|closed)$/],
  [/^java\/nio\/(Buffer|DirectByteBuffer\$Deallocator)$/, /^(address|capacity|position|limit)$/],
  [/^java\/nio\/Bits$/, /^(TOTAL_CAPACITY|totalCapacity|reservedMemory)$/],
  [/^jdk\/internal\/foreign\/\w*(Segment|Session|Scope|Factories)[\w$]*$/, /^(min|length|state|val\$\w+)$/],
  [/^java\/util\/zip\/.*ZStreamRef$/, /^address$/],
  // What a heap dump tells its JDK, its layout and its limits by.
  [/^(java\/lang\/VersionProps|sun\/misc\/Version)$/, /^java_runtime_version$/],
  [/^java\/lang\/StringUTF16$/, /^HI_BYTE_SHIFT$/],
  [/^(jdk\/internal|sun)\/misc\/(Unsafe|VM)$/, /^(ARRAY_\w+|ADDRESS_SIZE|directMemory)$/],
];

/** The patterns for the fields of one class. Most classes have none. */
export const declaredIn = (internalName: string): RegExp[] =>
  DECLARED.flatMap(([classes, fields]) => (classes.test(internalName) ? fields : []));

export const fieldKey = ({ owner, name }: JavaField): string => `${owner.internalName}.${name}`;

/** What --keep-numbers lets through. A hash would tell whether a guess at some text is right. */
export const isPlainNumber = ({ name, signature }: JavaField): boolean => signature.length === 1 && !/hash/i.test(name);
