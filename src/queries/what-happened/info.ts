// The `info` command: what the image is, and what can be read from it.

import { dumpCapabilities, dumpRelease, recordCounts } from '../../../agent/analysis/dump-facts.js';
import { heapLimitOf, isDump, javaHeapOf } from '../../../agent/analysis/image.js';
import { capabilitiesOf } from '../../../agent/analysis/vm/capabilities.js';
import { crashOf } from '../../../agent/analysis/vm/crash/crash.js';
import { WORD } from '../../../agent/base/address.js';
import { forHint, reportedElsewhere } from '../../../agent/base/errors.js';
import { totalSize } from '../../../agent/base/ranges.js';
import type { Task } from '../../../agent/base/task.js';
import type { CaptureFacts } from '../../../agent/formats/elf/snapshot-notes.js';
import { heapOf } from '../../../agent/hotspot/gc/heap.js';
import { usedBytes } from '../../../agent/hotspot/gc/heap-model.js';
import { collectorOf } from '../../../agent/hotspot/runtime/layout.js';
import { classesOf } from '../../../agent/hprof/classes.js';
import type { Dump } from '../../../agent/hprof/dump.js';
import { threadOutOfMemory } from '../../../agent/hprof/threads.js';
import { systemProperties } from '../../../agent/java/system.js';
import { releaseSummary } from '../../../agent/typedb/layout.js';
import type { Vm } from '../../../agent/typedb/vm.js';
import { defineQuery, type Summary } from '../query.js';

function heapSummary(vm: Vm): Summary {
  const { spaces, collections, collecting } = heapOf(vm);
  return {
    heapUsed: spaces.reduce((sum, space) => sum + usedBytes(space), 0),
    heapSize: totalSize(spaces),
    collections,
    collecting,
  };
}

function captureSummary({ takenAt, wasRunning, memoryLimit, residentSizes }: CaptureFacts): Summary {
  const residentBytes = residentSizes.reduce((sum, { resident }) => sum + resident, 0);
  return { takenAt: new Date(takenAt).toJSON(), paused: !wasRunning, memoryLimit, residentBytes };
}

function dumpSummary(dump: Dump, task: Task): Summary {
  const { header } = dump.directory;
  const heap = javaHeapOf(dump);
  const objects = heap.objects(task);
  const { referenceSize, arrayLengthOffset: headerSize, alignment, pointerSize } = classesOf(dump).sizes.geometry;
  const { release, major } = dumpRelease(dump);
  const thrower = threadOutOfMemory(dump, task);
  return {
    format: `hprof ${header.version}, ${dump.origin.storage}`,
    crash: thrower ? `OutOfMemoryError in thread "${thrower.name}"` : null,
    release,
    major,
    collector: null,
    command: forHint(() => new Map(systemProperties(objects)).get('sun.java.command')),
    takenAt: new Date(header.time).toJSON(),
    idSize: header.idSize,
    headerSize,
    referenceSize,
    alignment,
    compressedOops: referenceSize < pointerSize,
    compactHeaders: pointerSize === WORD && headerSize === WORD,
    ...recordCounts(dump),
    heapUsed: heap.usedBytes,
    heapLimit: heapLimitOf(dump),
  };
}

export const info = defineQuery({
  name: 'info',
  describe: 'say what the image is, and what can and cannot be read from it',
  example: 'core',
  parameters: {},
  kinds: { name: 'text', source: 'text', reason: 'text', available: 'value' },
  sizes: ['heapUsed', 'heapSize', 'heapLimit', 'memoryLimit'],
  needs: 'any',
  canHideContents: true,
  restsOn: 'summary',
  run({ image: vm, task }) {
    const columns = ['name', 'available', 'source', 'reason'] as const;
    if (isDump(vm))
      return {
        summary: dumpSummary(vm, task),
        columns,
        rows: dumpCapabilities(vm, task).map((capability) => ({ ...capability })),
      };
    const { core, snapshot } = vm.image;
    const ofVm = (read: () => Summary): Summary | undefined => task.attempt('info', read);
    return {
      summary: {
        crash: task.attempt('the crash', () => crashOf(vm, task).description) ?? null,
        release: null,
        major: null,
        collector: null,
        ...ofVm(() => ({ ...releaseSummary(vm) })),
        ...ofVm(() => ({ collector: collectorOf(vm).name, generational: collectorOf(vm).generational })),
        ...ofVm(() => ({
          command: vm.memory.contentStringAt(vm.statics('Arguments').addressOf('_java_command')),
          libjvm: vm.libjvm.path,
        })),
        cpu: core.cpu.name,
        pid: core.pid,
        nativeThreads: core.threads.length,
        ...(snapshot?.capture && captureSummary(snapshot.capture)),
        // If the heap cannot be read, the rows of capabilities say why.
        ...reportedElsewhere(() => heapSummary(vm)),
      },
      columns,
      rows: capabilitiesOf(vm, task).map((capability) => ({ ...capability })),
    };
  },
});
