// The Java objects that have a process's descriptors, and the descriptors in groups.

import { groupsOf } from '../base/groups.js';
import type { Task } from '../base/task.js';
import { isJdkName, type JavaClass } from '../java/classes.js';
import { heapResolver } from '../java/heap-source.js';
import { Instance } from '../java/instance.js';
import { objectGraph } from './heap/graph/build-graph.js';
import { nodesOf } from './heap/graph/instances.js';
import { HolderPaths } from './heap/paths/holder-paths.js';
import type { OpenFile } from './vm/activity.js';

/** The JDK's streams, sockets and channels. A Cleaner's action has the descriptor too, and outlives them. */
const hasDescriptor = (type: JavaClass): boolean =>
  type.lineage.some(({ name }) => /^(java\.(io|net)|sun\.nio\.ch)\.\w+(Stream|Impl|File)$/.test(name)) &&
  type.field('fd')?.signature.startsWith('L') === true &&
  isJdkName(type.field('fd')?.owner.name ?? '');

/** -1 if it is closed. A channel does not always clear the number as it closes. */
function descriptorOf(owner: Instance): number {
  const isChannel = owner.type.extends('java/nio/channels/spi/AbstractInterruptibleChannel');
  if (isChannel && (owner.has('open') ? !owner.number('open') : owner.number('closed'))) return -1;
  return owner.optional('fd')?.number('fd') ?? -1;
}

/** By descriptor: the path to the live stream, socket or channel that has it. */
export const descriptorHolders = heapResolver((heap, task: Task): ReadonlyMap<number, string> => {
  const graph = objectGraph(heap, task);
  const names = new HolderPaths(graph, task);
  const holders = new Map<number, string>();
  for (const node of nodesOf(graph, hasDescriptor, task)) {
    const address = graph.addressOf(node);
    // What only awaits its finalizer has been dropped.
    if (!graph.isLive(address) || graph.strengthOf(node) > 0) continue;
    const fd = task.attempt('a stream or socket', () => descriptorOf(new Instance(graph.objects, address))) ?? -1;
    let path = names.pathOf(node);
    while (path.parent && path.lastStep && isJdkName(path.lastStep)) path = path.parent;
    if (fd >= 0 && !holders.has(fd)) holders.set(fd, path.name);
  }
  return holders;
});

export interface DescriptorGroup {
  readonly kind: string;
  readonly state?: string;
  /** What they have in common: a peer, the port that accepted them, or a path with `*` for its numbers. */
  readonly target: string;
  /** Whether they are connections that this process has accepted. */
  readonly isInbound: boolean;
  readonly holder?: string;
  readonly count: number;
}

const portOf = (address: string | undefined): string | undefined => address?.replace(/.*:/, '');

/** The ports on which the process listens. */
export const listeningPorts = (files: readonly OpenFile[]): Set<number> =>
  new Set(files.flatMap(({ state, local }) => (state === 'LISTEN' ? Number(portOf(local)) : [])));

/** The largest group first. Without `holders`, the descriptors are not told apart by those. */
export function descriptorGroups(
  files: readonly OpenFile[],
  all: readonly OpenFile[],
  holders?: ReadonlyMap<number, string>,
): DescriptorGroup[] {
  const ports = listeningPorts(all);
  const groupOf = ({ fd, kind, state, target, local, peer }: OpenFile): Omit<DescriptorGroup, 'count'> => {
    const isInbound = peer !== undefined && ports.has(Number(portOf(local)));
    const ofSocket = isInbound ? `accepted on ${local}` : `to ${peer}`;
    const general = local === undefined ? target.replace(/\b[\da-f]{8}-[\da-f-]{27}\b|\d+/g, '*') : target;
    return { kind, state, target: peer === undefined ? general : ofSocket, isInbound, holder: holders?.get(fd) };
  };
  return groupsOf(files.map(groupOf), (group) => JSON.stringify(group)).map(([, [group, ...rest]]) => ({
    ...group,
    count: 1 + rest.length,
  }));
}
