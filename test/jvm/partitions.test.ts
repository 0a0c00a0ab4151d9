import { expect, test } from 'vitest';
import { Task } from '../../agent/api/index.ts';
import { javaHeap } from '../../agent/hotspot/oops/java-heap.ts';
import { withVm } from '../support/damage.ts';
import { collectorCases, jdksOf } from '../support/jdks.ts';
import { withJvm } from '../support/jvm.ts';

test.each(collectorCases(['G1', 'Parallel'], jdksOf(21)))(
  "the heap's partitions can be walked elsewhere: $title",
  ({ jdk, flags }) =>
    withJvm(jdk, flags, async (jvm) => {
      const core = await (await jvm.run('populate', 'ballast 20', 'gc', 'dirty')).core();
      const objectsIn = (within) =>
        withVm(core, (vm) => {
          const found = [];
          for (const { base, count, offsets, classIds } of javaHeap(vm, new Task()).walk({ within }))
            for (let index = 0; index < count; index++) found.push(`${base + offsets[index]} ${classIds[index]}`);
          return found;
        });
      const partitions = structuredClone(withVm(core, (vm) => javaHeap(vm, new Task()).partitions(4)));
      expect(partitions.length).toBeGreaterThan(1);
      expect(partitions.flatMap(objectsIn).join()).toBe(objectsIn().join());
    }),
);
