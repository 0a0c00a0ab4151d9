// The second walk for the object graph. For one part of the heap, it reads each object's class, size and references.

import { AddressSet } from '../../base/address-set.js';
import { EdgeReader, type EdgeRules, type PartEdges } from '../../java/edges/edge-reader.js';
import { objectReader } from '../oops/readers.js';
import { FrameReader } from '../threads/frames/frame-reader.js';
import { readChunk } from '../threads/frames/layout.js';
import { visitChunkReferences } from '../threads/frames/stack-chunks.js';
import { mayBeLeftOut, type NumberedPart, type SharedStarts } from './parts/object-starts.js';
import type { PartJob } from './parts/part-job.js';
import { classLinks, linksByHolder } from './roots/class-links.js';

export const READ_EDGES: PartJob<SharedStarts, PartEdges, NumberedPart> = {
  id: 'read-edges',
  label: 'Reading references',
  prepare(vm, shared, task) {
    const objects = objectReader(vm, task);
    const starts = new AddressSet(shared.starts);
    const links = linksByHolder(vm, task);
    const rules: EdgeRules = {
      starts,
      classes: objects.classes,
      links,
      linkingClasses: [...links.keys()]
        .filter((from) => starts.has(from))
        .map((from) => objects.tryClassOf(from)?.id ?? 0),
      unloadableMirrors: classLinks(vm, task).unloadableMirrors,
      mayBeLeftOut: (target) => mayBeLeftOut(objects, shared.gaps, target),
      visitFrames: (chunk, exact, guessed) =>
        visitChunkReferences(FrameReader.of(objects), readChunk(objects, chunk), exact, guessed),
    };
    const reader = new EdgeReader(rules, task);
    return (walk, _, { objectCount }) => reader.read(walk, objectCount);
  },
};
