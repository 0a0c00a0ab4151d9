// What differs between JDK releases in the size of objects, and that no dump states: the fields that the VM injects, and those that
// it pads. See classfile/javaClasses.hpp, and the uses of @Contended in java.base.
//
// The release is told by the classes and fields that the dump has. Its version string is an object, which can be read only once
// the layout is known, and vendors backport.

import type { PackingRules } from './field-packing.js';

/** The classes of the bootstrap loader, by name. */
export interface BootClasses {
  has(className: string): boolean;
  /** The names of the instance fields that a class declares, in the dump's order. */
  fieldsOf(className: string): readonly string[];
}

/** The class of the int[] with which the collector fills dead space. JDK 19 added it, and its name changed in updates. */
export const FILLER_ARRAYS = ['[Ljdk/internal/vm/FillerElement;', 'Ljdk/internal/vm/FillerArray;'];

/** A release, and a class or a field that it added and that every JVM loads. */
const MARKERS: readonly [release: number, className: string, field?: string][] = [
  [27, 'java/lang/Thread$FieldHolder', 'nativeThreadID'],
  [26, 'java/lang/Class', 'classFileAccessFlags'],
  [25, 'java/lang/Class', 'modifiers'],
  [24, 'java/lang/Class', 'signers'],
  [21, 'java/util/SequencedCollection'],
  [19, 'java/lang/Thread', 'holder'],
  [15, 'java/lang/Class', 'classData'],
  [13, 'java/lang/String', 'hashIsZero'],
  [12, 'java/lang/constant/Constable'],
  [11, 'java/lang/ClassLoader', 'nameAndId'],
  [10, 'java/lang/invoke/ResolvedMethodName'],
  [9, 'java/lang/Module'],
  [8, 'java/lang/reflect/Executable'],
  [7, 'java/lang/AutoCloseable'],
];
const OLDEST_RELEASE = 5;

/** Fields of one class, written `name:signature`, and the releases from and through which the VM injects them. P is a pointer. */
const INJECTED: readonly [className: string, fields: string, since?: number, until?: number][] = [
  ['java/lang/Class', 'klass:L array_klass:L resolved_constructor:L', 5, 7],
  ['java/lang/Class', 'klass:P array_klass:P', 8],
  ['java/lang/Class', 'oop_size:I static_oop_field_count:I', 7],
  ['java/lang/Class', 'protection_domain:L', 8, 24],
  ['java/lang/Class', 'signers_name:L', 8, 23],
  ['java/lang/Class', 'init_lock:L', 8, 8],
  ['java/lang/Class', 'source_file:L', 11],
  ['java/lang/ClassLoader', 'loader_data:P', 8],
  ['java/lang/InternalError', 'during_unsafe_access:Z', 14],
  ['java/lang/Module', 'module_entry:P'],
  ['java/lang/StackFrameInfo', 'version:S'],
  ['java/lang/String', 'flags:B', 16],
  ['java/lang/Thread', 'jvmti_thread_state:P jfr_epoch:S', 19],
  ['java/lang/Thread', 'transition_disable_count:I is_in_transition:Z', 21],
  ['java/lang/VirtualThread', 'objectWaiter:P', 24],
  ['java/lang/invoke/MemberName', 'vmloader:L vmtarget:P', 8, 9],
  ['java/lang/invoke/MemberName', 'vmindex:P', 8],
  ['java/lang/invoke/MethodHandleNatives$CallSiteContext', 'vmdependencies:P'],
  ['java/lang/invoke/MethodHandleNatives$CallSiteContext', 'last_cleanup:J', 12],
  ['java/lang/invoke/ResolvedMethodName', 'vmholder:L vmtarget:P'],
  ['java/lang/reflect/Field', 'jfr_epoch:I', 27],
  ['jdk/internal/reflect/ConstantPool', 'vmholder:L', 26],
  ['jdk/internal/vm/StackChunk', 'cont:L flags:B pc:P maxThawingSize:I'],
  ['jdk/internal/vm/StackChunk', 'lockStackSize:B', 24],
  ['jdk/internal/vm/StackChunk', 'atKlassInit:Z hasArgsAtTop:Z', 26],
];

const CALL_SITE = 'java/lang/invoke/CallSite';
const INJECTED_CLASSES = new Set([CALL_SITE, ...INJECTED.map(([className]) => className)]);

/** Before JDK 15 the VM knew the offsets of these classes' fields by heart. */
const FIXED_OFFSETS =
  /^java\/lang\/(AssertionStatusDirectives|Class|ClassLoader|StackTraceElement|String|Throwable|ref\/(Soft)?Reference|Boolean|Character|Float|Double|Byte|Short|Integer|Long)$/;

const CONCURRENT = 'java/util/concurrent/';

export interface Contention {
  readonly isContended: boolean;
  readonly fields: readonly string[];
}

/** The layout rules of the JDK that wrote a dump. */
export class JdkLayout {
  /** The newest release that the dump shows signs of. It may be of a later one, which changed nothing here. */
  readonly release: number;
  /** HotSpot wrote each class's fields last to first until JDK 21. */
  readonly hasReversedFields: boolean;

  constructor(
    private readonly classes: BootClasses,
    /** Whether any class has an `<init_lock>`. From JDK 21 on that is so just where a mirror has a field for it. */
    private readonly hasInitLocks: boolean,
  ) {
    const isPresent = ([, name, field]: (typeof MARKERS)[number]): boolean =>
      field ? classes.fieldsOf(name).includes(field) : classes.has(name);
    this.release = MARKERS.find(isPresent)?.[0] ?? OLDEST_RELEASE;
    // A String declares its `value` first.
    this.hasReversedFields = classes.fieldsOf('java/lang/String').indexOf('value') > 0;
  }

  /** JDK 7 moved static fields from the class's metadata into its mirror. */
  get hasStaticsInMirror(): boolean {
    return this.release >= 7;
  }

  /** JDK 14 removed it. */
  get mayHaveCms(): boolean {
    return this.release < 14;
  }

  get clearsPhantomReferences(): boolean {
    return this.release >= 9;
  }

  packingRules(className: string): Omit<PackingRules, 'headerSize' | 'referenceSize'> {
    const { release } = this;
    return {
      fillsHoles: release >= 15,
      joinsReferences: release >= 25,
      fillsContendedHoles: release >= 27,
      hasFixedOffsets: FIXED_OFFSETS.test(className),
    };
  }

  /** The signatures of the fields that the VM adds to a class of the bootstrap loader. */
  injectedFields(className: string): string[] {
    const { release, classes } = this;
    if (!INJECTED_CLASSES.has(className)) return [];
    const fields = INJECTED.filter(
      ([name, , since = 0, until = release]) => name === className && release >= since && release <= until,
    ).flatMap(([, list]) => list.split(' '));
    if (className === 'java/lang/Class' && release >= 21 && this.hasInitLocks) fields.push('<init_lock>:L');
    // Where a CallSite has no context object, it has that object's fields itself.
    if (className === CALL_SITE && release >= 9 && !classes.fieldsOf(className).includes('context'))
      fields.push('vmdependencies:P', 'last_cleanup:J');
    // A later release may declare such a field in Java, and coldspot's own dumps have the injected references.
    return fields
      .map((field) => field.split(':'))
      .flatMap(([name, signature]) => (classes.fieldsOf(className).includes(name) ? [] : signature));
  }

  /** What has @Contended in a class of the bootstrap loader. Undefined if nothing does. */
  contention(className: string): Contention | undefined {
    const { release, classes } = this;
    const has = (field: string): boolean => classes.fieldsOf(className).includes(field);
    const whole = { isContended: true, fields: [] };
    const only = (names: string): Contention => ({ isContended: false, fields: names.split(' ') });
    if (release < 8) return undefined;
    switch (className) {
      case 'java/lang/Thread':
        return release < 19
          ? only('threadLocalRandomSeed threadLocalRandomProbe threadLocalRandomSecondarySeed')
          : undefined;
      case `${CONCURRENT}ForkJoinPool`:
        return release === 8 ? whole : only('ctl parallelism');
      case `${CONCURRENT}ForkJoinPool$WorkQueue`:
        if (has('pool')) return whole;
        if (has('parking')) return only('top phase stackPred source nsteals parking');
        return only(has('access') ? 'top access phase source nsteals' : 'top source nsteals');
      case `${CONCURRENT}Exchanger$Node`:
        return release < 24 ? whole : undefined;
      case `${CONCURRENT}SubmissionPublisher$BufferedSubscription`:
        return { isContended: true, fields: has('waiting') ? ['demand', 'waiting'] : [] };
      case `${CONCURRENT}Exchanger$Slot`:
      case `${CONCURRENT}ConcurrentHashMap$CounterCell`:
      case `${CONCURRENT}atomic/Striped64$Cell`:
        return whole;
      default:
        return undefined;
    }
  }
}
