// Runs every triage rule on an image, and ranks the findings.

import { plural } from '../../base/figures.js';
import { reportImageProblems } from '../../base/resolver.js';
import { Task } from '../../base/task.js';
import { NeedsVm } from '../../hprof/dump-files.js';
import { areOfOneProcess, isDump, type JavaImage, vmOf } from '../image.js';
import { quickThreadsOf, waitsForUnknownMonitor } from '../image-threads.js';
import { mayHaveVirtualThreads } from '../vm/threads/thread-dump.js';
import type { TriageFinding } from './findings.js';
import { foldIncidents } from './incidents.js';
import { cannotCheck, NotApplicable, type Rule, STAGES, type Stage } from './rule.js';
import { CARD_HOT_SPOTS, COLLECTION_TIME, CORRUPTION } from './rules/collector.js';
import { POOLS } from './rules/connections.js';
import { CRASH, THROWN_ERRORS } from './rules/crash.js';
import { DESCRIPTORS } from './rules/descriptors.js';
import { FINALIZER_BACKLOG } from './rules/finalizers.js';
import { GENERATED_CLASSES } from './rules/generated-classes.js';
import { HEAP_GROWTH, OTHER_GROWTH } from './rules/growth.js';
import { DEADLOCKS, IDLE_HOLDERS, LOCK_CROWDS, STALLS } from './rules/hangs.js';
import { HEAP_HOLDER, HEAP_LIMIT } from './rules/heap-holder.js';
import { HUMONGOUS_WASTE } from './rules/humongous.js';
import { CLASS_SPACE_LIMIT, CODE_CACHE_LIMIT, CONTAINER_LIMIT, METASPACE_LIMIT } from './rules/limits.js';
import { LOADER_LEAKS } from './rules/loader-leaks.js';
import { DIRECT_BUFFERS, NATIVE_MEMORY, ZLIB_STREAMS } from './rules/native-memory.js';
import { ERRORS_IN_HEAP, OUT_OF_MEMORY } from './rules/out-of-memory.js';
import { SPINNING_THREADS } from './rules/spinning.js';
import { STUCK_THREADS } from './rules/stuck.js';
import { THREAD_LEAKS } from './rules/thread-leaks.js';
import { OTHER_CPU } from './rules/vm-cpu.js';

/** Among findings of one severity, this order puts a cause before its effects. */
const RULES: readonly Rule[] = [
  CRASH,
  OUT_OF_MEMORY,
  DEADLOCKS,
  STALLS,
  POOLS,
  FINALIZER_BACKLOG,
  STUCK_THREADS,
  IDLE_HOLDERS,
  LOCK_CROWDS,
  DESCRIPTORS,
  HUMONGOUS_WASTE,
  HEAP_GROWTH,
  HEAP_HOLDER,
  LOADER_LEAKS,
  GENERATED_CLASSES,
  THREAD_LEAKS,
  DIRECT_BUFFERS,
  NATIVE_MEMORY,
  ZLIB_STREAMS,
  SPINNING_THREADS,
  OTHER_GROWTH,
  HEAP_LIMIT,
  METASPACE_LIMIT,
  CLASS_SPACE_LIMIT,
  CODE_CACHE_LIMIT,
  CONTAINER_LIMIT,
  THROWN_ERRORS,
  ERRORS_IN_HEAP,
  CORRUPTION,
  CARD_HOT_SPOTS,
  COLLECTION_TIME,
  OTHER_CPU,
];

const NEEDS_WALK = 'it needs a walk of the heap';
const NOT_FOR_DUMPS = 'does not apply to a heap dump';
const UNREADABLE = 'not all that it needs can be read; the problems say why';

export interface Triage {
  /** Gravest first. */
  readonly findings: readonly TriageFinding[];
  readonly checked: readonly string[];
  /**
   * For each rule that could not finish, by its name: the reason. A rule that read only a part is listed here, and may
   * still have findings.
   */
  readonly notChecked: Readonly<Record<string, string>>;
  /** Whether the earlier image, if one was given, is of the same process. */
  readonly sameProcess?: boolean;
}

export interface TriageOptions {
  /** An earlier image of the same program, to tell what grew. */
  readonly earlier?: JavaImage;
  /** Stop after this stage. */
  readonly stage?: Stage;
}

/** Looks for all that is commonly wrong. What a rule cannot read is a problem of the task, and stops no other rule. */
export function triage(image: JavaImage, task: Task, { earlier, stage = 'everything' }: TriageOptions = {}): Triage {
  const findings: TriageFinding[] = [];
  const checked: string[] = [];
  const notChecked: Record<string, string> = {};
  for (const each of earlier ? [earlier, image] : [image]) reportImageProblems(each, task);
  for (const rule of RULES.filter(
    ({ compares, isOfDumps }) => (earlier || !compares) && (isDump(image) || !isOfDumps),
  )) {
    const own = new Task(task.progress);
    try {
      if (STAGES.indexOf(rule.stage) > STAGES.indexOf(stage)) throw cannotCheck(NEEDS_WALK);
      const input = {
        image,
        get vm() {
          return vmOf(image);
        },
        earlier,
        task: own,
        stage,
        skip(what: string, reason: string): void {
          notChecked[what] = reason;
        },
      };
      findings.push(...rule.examine(input));
    } catch (error) {
      if (error instanceof NotApplicable) notChecked[rule.name] = error.message;
      else if (error instanceof NeedsVm) notChecked[rule.name] = NOT_FOR_DUMPS;
      else own.recover(rule.name, error);
    }
    if (own.problems.length > 0 && notChecked[rule.name] !== NOT_FOR_DUMPS) notChecked[rule.name] = UNREADABLE;
    if (!(rule.name in notChecked)) checked.push(rule.name);
    task.absorb(own);
  }
  if (isDump(image)) {
    const blocked = quickThreadsOf(image, task).filter(waitsForUnknownMonitor).length;
    if (blocked > 0)
      notChecked.monitors = `${plural(blocked, 'thread')} ${blocked === 1 ? 'is' : 'are'} BLOCKED, and a heap dump does not say by whom`;
  } else if (stage === 'structures' && mayHaveVirtualThreads(image)) notChecked['parked virtual threads'] = NEEDS_WALK;
  return {
    findings: foldIncidents(findings),
    checked,
    notChecked,
    sameProcess: earlier && areOfOneProcess(earlier, image),
  };
}
