// Reads a whole dump into the arrays of the object graph.

import type { Address } from '../base/address.js';
import { AddressList } from '../base/address-list.js';
import { type AddressBits, AddressSet } from '../base/address-set.js';
import type { Task } from '../base/task.js';
import { EdgeJoiner } from '../java/edges/edge-joiner.js';
import { EdgeReader, type PartEdges } from '../java/edges/edge-reader.js';
import type { ObjectBatch } from '../java/heap-walk.js';
import type { NumberedObjects } from '../java/object-arrays.js';
import { classesOf } from './classes.js';
import type { Dump } from './dump.js';
import { dumpLinks } from './links.js';
import { dumpStarts } from './object-starts.js';
import { readerOf } from './reader.js';
import { tallyOf } from './survey.js';
import { type DumpJob, inParts } from './walk.js';

interface EdgeInput {
  readonly starts: AddressBits;
  /** The addresses at the two ends of each hidden link. */
  readonly links: Float64Array;
  readonly linkingClasses: readonly number[];
  readonly unloadableMirrors: readonly Address[];
  /** In a whole dump, a reference to an id that has no record is normal. */
  readonly isWhole: boolean;
}

/** Adds the nodes of a batch to a list of runs, each of which is a first node and a length. */
function addRuns(runs: AddressList, batch: ObjectBatch, starts: AddressSet): void {
  const addresses = batch.addresses();
  const { count } = batch;
  for (let first = 0; first < count; ) {
    let end = first + 1;
    while (end < count && addresses[end] > addresses[end - 1]) end++;
    // Ascending addresses are one run if their nodes leave no number out. Otherwise it takes a lookup for each.
    const node = starts.indexOf(addresses[first]);
    const isOneRun = starts.indexOf(addresses[end - 1]) - node === end - 1 - first;
    for (let index = first, start = node; index < end; ) {
      let length = isOneRun ? end - first : 1;
      let next = 0;
      for (; index + length < end; length++) {
        next = starts.indexOf(addresses[index + length]);
        if (next !== start + length) break;
      }
      runs.push(start);
      runs.push(length);
      index += length;
      start = next;
    }
    first = end;
  }
}

export const READ_DUMP_EDGES: DumpJob<EdgeInput, PartEdges & { readonly runs: Float64Array }> = {
  id: 'read-dump-edges',
  label: 'Reading references',
  prepare(dump, input, task) {
    const starts = new AddressSet(input.starts);
    const links = new Map<Address, { to: Address }[]>();
    for (let at = 0; at < input.links.length; at += 2) {
      const link = { to: input.links[at + 1] };
      if (!links.get(input.links[at])?.push(link)) links.set(input.links[at], [link]);
    }
    const reader = new EdgeReader(
      { ...input, starts, links, classes: classesOf(dump), mayBeLeftOut: () => input.isWhole },
      task,
    );
    return (walk, _, { objectCount }) => {
      const runs = new AddressList();
      return { ...reader.read(walk, objectCount, (batch) => addRuns(runs, batch, starts)), runs: runs.toArray() };
    };
  },
};

export function numberDumpObjects(dump: Dump, task: Task): NumberedObjects {
  const { byId, idSize } = classesOf(dump);
  const { links, unloadableMirrors } = dumpLinks(dump, task);
  const { starts, count } = dumpStarts(dump, task);
  const referencesOf = ({ id, kind, stated }: (typeof byId)[number]): number => {
    const lengths = kind === 'primitiveArray' ? 0 : tallyOf(dump.survey, id, 'lengths');
    return stated.statics.length + Math.ceil(kind === 'objectArray' ? lengths : lengths / idSize);
  };
  const joiner = new EdgeJoiner(
    count,
    byId.length,
    byId.reduce((sum, type) => sum + referencesOf(type), links.length),
  );
  const holders = new Set(links.map(({ from }) => from));
  const input: EdgeInput = {
    starts: starts.data,
    links: Float64Array.from(links.flatMap(({ from, to }) => [from, to])),
    linkingClasses: [...new Set([...holders].flatMap((from) => readerOf(dump).tryClassOf(from)?.id ?? []))],
    unloadableMirrors,
    isWhole: dump.problems.length === 0,
  };
  for (const part of inParts(dump, READ_DUMP_EDGES, input, task)) joiner.add(part, part.runs);
  dump.origin.file?.helpers.dismiss();
  return { ...joiner.finish(), starts, leftOut: { unparsedBytes: dump.survey.unparsedBytes, unfinishedBytes: 0 } };
}
