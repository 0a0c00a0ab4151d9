// The triage rule about what looks like a spinning thread from outside: the collector, the compilers, a native library's own thread,
// and a container's quota.

import type { Task } from '../../../base/task.js';
import { objectReader } from '../../../hotspot/oops/readers.js';
import { compilationOf, describeCompilation } from '../../../hotspot/threads/compilation.js';
import { isMachine } from '../../../hotspot/threads/frames/machine-frames.js';
import { runningThreads } from '../../../hotspot/threads/running-threads.js';
import type { ThreadInfo } from '../../../hotspot/threads/thread-info.js';
import { isFrame } from '../../../java/threads.js';
import type { Vm } from '../../../typedb/vm.js';
import { heapLimitOf, javaHeapOf } from '../../image.js';
import { limitsOf } from '../../vm/activity.js';
import { type CpuUse, cpuUseOfThread, sampledSeconds } from '../../vm/threads/cpu-use.js';
import { mixedStackOf } from '../../vm/threads/mixed-stack.js';
import { otherThreads } from '../../vm/threads/other-threads.js';
import { findingIf, type TriageFinding } from '../findings.js';
import { cannotCheck, type Rule, severityOf } from '../rule.js';
import { isFlatOut, neverWaited, throttlingIn } from './spinning.js';

const COLLECTOR_THREAD = /GC|^(G1|Z[A-Z]|X[A-Z]|Shenandoah|Gang|Concurrent Mark|CMS|RuntimeWorker|VM Thread)/;
const COMPILER_THREAD = /CompilerThre|^Sweeper/;

/** Of one core, for all the collector's threads or all the compilers'. */
const BUSY = 50;
const THROTTLED = { low: 25 } as const;

/** A thread that a native library started, and that runs no Java code. */
function nativeSpinner(vm: Vm, thread: ThreadInfo, use: CpuUse, task: Task): TriageFinding[] {
  return findingIf(neverWaited(use) ? 'medium' : 'low', 'busy-thread', () => {
    const place = mixedStackOf(vm, thread, task).find(isMachine)?.place;
    return {
      figures: {
        threads: 1,
        method: place?.function,
        cpuPercent: use.cpuPercent,
        cpuMs: use.cpuMs,
        seen: 'in the samples',
      },
      cause: { thread: thread.name, library: place?.library, function: place?.function },
      next: ['threads', thread.name, '--mixed'],
    };
  });
}

/** Of the process's CPU time, and of the heap's limit. */
const THRASHING = { ofProcess: 0.8, ofHeap: 0.85 } as const;

export const OTHER_CPU: Rule = {
  name: "the VM's use of CPU",
  stage: 'structures',
  examine(input) {
    const { vm, task } = input;
    if (sampledSeconds(vm, task) === undefined) throw cannotCheck('only a snapshot of a running JVM measures it');
    const others = otherThreads(vm, task);
    const busy = [...runningThreads(vm, task), ...others].flatMap((thread) => {
      const use = cpuUseOfThread(vm, thread, task);
      return use?.cpuPercent ? { thread, use } : [];
    });
    const shareOf = (some: typeof busy): number => some.reduce((sum, { use }) => sum + Number(use.cpuPercent), 0);
    const collector = busy.filter(({ thread }) => others.includes(thread) && COLLECTOR_THREAD.test(thread.name));
    const compilers = busy.filter(({ thread }) => COMPILER_THREAD.test(thread.name) && !thread.stack.some(isFrame));
    const ofProcess = shareOf(collector) / shareOf(busy);
    const isFull = javaHeapOf(vm).usedBytes >= THRASHING.ofHeap * Number(heapLimitOf(vm));
    const thrashes = isFull && ofProcess >= THRASHING.ofProcess;
    const throttledPercent = throttlingIn(vm) ?? 0;
    return [
      ...findingIf(
        severityOf(shareOf(collector), thrashes ? { medium: BUSY } : { low: BUSY }),
        'busy-collector',
        () => ({
          figures: { threads: collector.length, cpuPercent: shareOf(collector), ofProcess },
          next: ['events', 'GC'],
        }),
      ),
      ...findingIf(severityOf(shareOf(compilers), { low: BUSY }), 'busy-compiler', () => {
        const [
          {
            thread: { platform, name },
          },
        ] = compilers;
        const compiling = platform && compilationOf(objectReader(vm, task), platform, name);
        return {
          figures: {
            threads: compilers.length,
            cpuPercent: shareOf(compilers),
            compiling: compiling && describeCompilation(compiling),
          },
          next: ['events', 'Compilation'],
        };
      }),
      ...busy
        .filter(({ thread, use }) => thread.name.startsWith('native thread') && isFlatOut(use))
        .slice(0, 1)
        .flatMap(({ thread, use }) => nativeSpinner(vm, thread, use, task)),
      ...findingIf(severityOf(throttledPercent, THROTTLED), 'cpu-throttling', () => ({
        figures: { throttledPercent, cores: limitsOf(vm).cores },
        next: ['process', '--only', 'limits'],
        subjects: ['throttling'],
      })),
    ];
  },
};
