// The triage rule about objects that wait for the Finalizer thread, and about what holds that thread up.

import { staticReference } from '../../../java/instance.js';
import { retentionOf } from '../../heap/graph/retained.js';
import { bytesHeld } from '../../heap/graph/weak-paths.js';
import { javaHeapOf } from '../../image.js';
import { chainFrom } from '../chain.js';
import { findingIf } from '../findings.js';
import { type Rule, severityOf } from '../rule.js';
import { blame, sceneOf } from '../scene.js';

const QUEUED_FINALIZERS = { medium: 10_000, low: 1000 } as const;

export const FINALIZER_BACKLOG: Rule = {
  name: 'finalizer backlog',
  stage: 'structures',
  examine(input) {
    const { image, task } = input;
    const objects = javaHeapOf(image).objects(task);
    const queue = staticReference(objects, 'java/lang/ref/Finalizer', 'queue');
    // JDK 5 did not count them.
    const length = queue && objects.has(queue, 'queueLength') ? Number(objects.primitive(queue, 'queueLength')) : 0;
    return findingIf(severityOf(length, QUEUED_FINALIZERS), 'finalizer-backlog', () => {
      const scene = sceneOf(input);
      const { graph } = scene;
      const thread = scene.threads.find(({ name }) => name === 'Finalizer');
      const { steps = [], subjects = [] } = thread ? chainFrom(scene, thread) : {};
      const bytes = graph && bytesHeld(graph, 'finalizer');
      const fillsHeap = graph && Number(bytes) >= retentionOf(javaHeapOf(image), task).bytesOf(graph.root) / 2;
      return {
        figures: { queued: length, bytes, chain: steps },
        cause: thread && blame(thread),
        next: steps.length > 1 ? ['threads', '--blocked'] : ['threads', 'Finalizer'],
        subjects: subjects.filter((subject) => subject === 'deadlock'),
        explains: [
          'finalizers',
          ...subjects.filter((subject) => subject !== 'deadlock'),
          ...(fillsHeap ? ['heap'] : []),
        ],
      };
    });
  },
};
