// Gives every live object a holder path such as `Shop.sessions[*].cart`. Unlike an address, such a path means the same in
// another image, so diffs and reports group by it.

import type { Address } from '../../../base/address.js';
import type { Task } from '../../../base/task.js';
import { alongPaths } from '../../../graph/along-paths.js';
import { type Paths, UNREACHED } from '../../../graph/graph.js';
import { isJdkName } from '../../../java/classes.js';
import { LABEL } from '../../../java/object-arrays.js';
import { THREAD_LOCAL_ENTRY, threadLocalName } from '../../../java/values/thread-locals.js';
import type { ObjectGraph } from '../graph/object-graph.js';
import { CollectionInternals } from './collection-internals.js';
import { fieldStep, objectName, rootStep } from './step-text.js';

/** One holder path. It stands for the objects at that path, together with their internals and elements. */
export interface HolderPath {
  readonly id: number;
  readonly name: string;
  readonly parent: HolderPath | undefined;
  /** The class and field of its last step, such as `Shop$Session.cart`. Absent for a root or a static field. */
  readonly lastStep?: string;
}

export interface PathName {
  readonly holder: string;
  /** The class and field of the last step, if the path is so long that those say more than it does. */
  readonly owner?: string;
}

interface InternedPath extends HolderPath {
  readonly parent: InternedPath | undefined;
  /** `lastStep` as a number, which is quicker to compare. */
  readonly field: number;
  /** Steps since the last root or static field. */
  readonly depth: number;
  readonly next: Map<number, InternedPath>;
}

/** How an object belongs to its path. Each node stores this in the low bits, beside the path's id. */
const ROLE = { itself: 1, inside: 2, element: 3 } as const;
const ROLE_BITS = 2;
const ROLE_MASK = (1 << ROLE_BITS) - 1;
/**
 * An object that is deeper than this, or that would need a path when there are too many, counts towards its holder's path.
 */
const DEEPEST = 24;
const MOST_PATHS = 300_000;
const NO_FIELD = -1;
/** A path of up to this many steps needs no other name. */
const SHORT = 3;

/** Works out the holder path of each node, on demand. */
export class HolderPaths {
  private readonly interned: InternedPath[] = [];
  private readonly starts = new Map<string, InternedPath>();
  readonly internals: CollectionInternals;
  /**
   * By class id: whether its instances start a path afresh. A class or a loader can be reached in many ways, and the
   * shortest changes from one image to the next.
   */
  private readonly isAnchor: Uint8Array;
  private readonly valueFor: (node: number) => number;

  constructor(
    private readonly graph: ObjectGraph,
    private readonly task: Task,
    private readonly search: Paths = graph.paths,
  ) {
    this.internals = new CollectionInternals(graph, task, search);
    this.isAnchor = Uint8Array.from(graph.objects.classes.byId, (type) =>
      Number(
        type.kind === 'mirror' ||
          task.attempt(`the class ${type.name}`, () => type.extends('java/lang/ClassLoader')) === true,
      ),
    );
    this.valueFor = alongPaths(search, (from, node, ofFrom) => this.derive(from, node, ofFrom));
  }

  /** The paths that have been met so far, by id. */
  get paths(): readonly HolderPath[] {
    return this.interned;
  }

  /** The id of a reachable node's path. */
  idOf(node: number): number {
    return this.valueFor(node) >> ROLE_BITS;
  }

  pathOf(node: number): HolderPath {
    return this.interned[this.idOf(node)];
  }

  /** The node's path. Undefined for garbage. */
  nameOf(node: number): string | undefined {
    return node < 0 || this.search.before(node) === UNREACHED ? undefined : this.pathOf(node).name;
  }

  /** The node's path, with its owner. Undefined for garbage. */
  describe(node: number): PathName | undefined {
    const holder = this.nameOf(node);
    if (holder === undefined) return undefined;
    let path = this.interned[this.idOf(node)];
    if (path.depth <= SHORT) return { holder };
    // A field of the JDK's, such as a Socket's `impl`, is only a part of what the owner has.
    while (path.parent?.lastStep && isJdkName(path.lastStep ?? '')) path = path.parent;
    return { holder, owner: path.lastStep };
  }

  /** Like `nameOf`, but every link of a linked chain gets the path of the chain's head. */
  chainNameOf(node: number): string | undefined {
    const name = this.nameOf(node);
    if (name === undefined) return undefined;
    const { lastStep, parent } = this.pathOf(node);
    return lastStep?.startsWith(`${this.graph.typeOf(node).name}.`) && parent ? parent.name : name;
  }

  /** Whether the last field of the node's path refers to the node itself, and not to a collection that has it. */
  isHeldDirectly(node: number): boolean {
    return (this.valueFor(node) & ROLE_MASK) === ROLE.itself;
  }

  private derive(from: number, node: number, ofFrom: number): number {
    const { graph, internals } = this;
    const value = ({ id }: InternedPath, role: number = ROLE.itself): number => (id << ROLE_BITS) | role;
    const path = from === graph.root ? undefined : this.interned[ofFrom >> ROLE_BITS];
    if (this.isAnchor[graph.classIdOf(node)]) return value(this.start(this.anchorName(node), path));
    if (!path) return value(this.start(this.rootName(node), undefined));
    const role = ofFrom & ROLE_MASK;
    const isWithin = role === ROLE.inside || internals.isCollection(from);
    if (!isWithin && graph.typeOf(from).isArray) return value(path, ROLE.element);
    const fieldRole = isWithin ? internals.roleBetween(from, node) : 'field';
    if (fieldRole === 'field') return value(this.through(path, role, from, node));
    const variable = fieldRole === 'element' ? this.threadLocalPath(path, from, node) : undefined;
    return variable ? value(variable) : value(path, ROLE[fieldRole]);
  }

  /**
   * A thread's ThreadLocalMap is not treated as one collection: each ThreadLocal is a separate variable, and gets a path of
   * its own.
   */
  private threadLocalPath(map: InternedPath, entry: number, node: number): InternedPath | undefined {
    const { graph } = this;
    const { objects } = graph;
    if (graph.typeOf(entry).internalName !== THREAD_LOCAL_ENTRY || !this.canExtend(map)) return undefined;
    const variable = this.task.attempt('a thread-local variable', () => {
      const key = objects.reference(graph.addressOf(entry), 'referent');
      return key === graph.addressOf(node) ? undefined : (threadLocalName(objects, key) ?? this.fieldWith(key));
    });
    return variable === undefined ? undefined : this.start(`${map.name}[${variable}]`, map, map.depth + 1);
  }

  /** The class and field that an object's path ends in, such as `Shop$Tracer.context`. */
  private fieldWith(object: Address): string | undefined {
    const { graph } = this;
    const node = graph.nodeAt(object);
    const from = node < 0 ? UNREACHED : graph.paths.before(node);
    if (from === UNREACHED || from === graph.root || graph.typeOf(from).isArray) return undefined;
    return graph.typeOf(from).name + fieldStep(graph.edgeName(from, node)).text;
  }

  private anchorName(node: number): string {
    const type = this.graph.typeOf(node);
    return (type.kind === 'mirror' && objectName(this.graph, node, this.task)) || `loader (a ${type.name})`;
  }

  /** Names a root without line numbers or thread numbers, so that the threads of a pool count as one holder. */
  private rootName(node: number): string {
    return rootStep(this.graph, node, this.task)
      .replace(/thread "[^"]*"/, (thread) => thread.replace(/\d+"$/, '*"'))
      .replace(/(, frame \S+?):\d+/, '$1');
  }

  private start(name: string, parent: InternedPath | undefined, depth: number = 0): InternedPath {
    const path = this.starts.get(name) ?? this.add(name, parent, NO_FIELD, depth);
    this.starts.set(name, path);
    return path;
  }

  private through(path: InternedPath, role: number, from: number, node: number): InternedPath {
    const { graph } = this;
    const field = graph.classIdOf(from) * (LABEL.largest + 1) + (graph.labelOf(from, node) ?? 0);
    const key = 2 * field + Number(role === ROLE.element);
    const known = path.next.get(key);
    if (known) return known;
    const next =
      this.earlierRound(path, field) ??
      this.extended(path, role, field, graph.typeOf(from).name, graph.edgeName(from, node));
    path.next.set(key, next);
    return next;
  }

  /**
   * A linked list or a tree repeats a field. This finds the ancestor path that already ends in the field, so that the path
   * does not grow with each link.
   */
  private earlierRound(path: InternedPath, field: number): InternedPath | undefined {
    for (let each: InternedPath | undefined = path; each && each.depth > 0; each = each.parent)
      if (each.field === field) return each;
    return undefined;
  }

  private extended(path: InternedPath, role: number, field: number, holder: string, via: string): InternedPath {
    const { text, isStart } = fieldStep(via);
    if (isStart) return this.start(text, path);
    if (!this.canExtend(path)) return path;
    return this.add(
      path.name + (role === ROLE.element ? '[*]' : '') + text,
      path,
      field,
      path.depth + 1,
      holder + text,
    );
  }

  private canExtend({ depth }: InternedPath): boolean {
    return depth < DEEPEST && this.interned.length < MOST_PATHS;
  }

  private add(
    name: string,
    parent: InternedPath | undefined,
    field: number,
    depth: number,
    lastStep?: string,
  ): InternedPath {
    const path = { id: this.interned.length, name, parent, field, depth, lastStep, next: new Map() };
    this.interned.push(path);
    return path;
  }
}
