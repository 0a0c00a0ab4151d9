import type { Task } from '../../../base/task.js';
import { alongPaths } from '../../../graph/along-paths.js';
import { type Paths, UNREACHED } from '../../../graph/graph.js';
import { LABEL } from '../../../java/object-arrays.js';
import { THREAD_LOCAL_ENTRY, threadLocalName } from '../../../java/values/thread-locals.js';
import type { ObjectGraph } from '../graph/object-graph.js';
import { CollectionInternals } from './collection-internals.js';
import { fieldStep, objectName, rootStep } from './step-text.js';

/** A place in the program, such as `Shop.sessions[*].cart`. It stands for the objects there, with their internals and elements. */
export interface HolderPath {
  readonly id: number;
  readonly name: string;
  readonly parent: HolderPath | undefined;
  /** The class and field of its last step, such as `Shop$Session.cart`. Absent for a root or a static field. */
  readonly lastStep?: string;
}

interface Place extends HolderPath {
  readonly parent: Place | undefined;
  /** The same as a number. */
  readonly field: number;
  /** Steps since the last root or static field. */
  readonly depth: number;
  readonly next: Map<number, Place>;
}

/** How an object belongs to its place. Each node keeps this beside the place's id. */
const ROLE = { itself: 1, inside: 2, element: 3 } as const;
const ROLE_BITS = 2;
const ROLE_MASK = (1 << ROLE_BITS) - 1;
/** Past these, an object counts for the place that holds it. */
const DEEPEST = 24;
const MOST_PLACES = 300_000;
const NO_FIELD = -1;

/** Names the places that hold objects, in words that mean the same in another image. */
export class HolderPaths {
  private readonly places: Place[] = [];
  private readonly starts = new Map<string, Place>();
  readonly internals: CollectionInternals;
  /** By class id. Classes and loaders have many ways to them, and which is the shortest changes from one image to the next. */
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

  /** Those that were met so far, by id. */
  get paths(): readonly HolderPath[] {
    return this.places;
  }

  /** For a reachable node. */
  idOf(node: number): number {
    return this.valueFor(node) >> ROLE_BITS;
  }

  pathOf(node: number): HolderPath {
    return this.places[this.idOf(node)];
  }

  /** Undefined for garbage. */
  nameOf(node: number): string | undefined {
    return node < 0 || this.search.before(node) === UNREACHED ? undefined : this.pathOf(node).name;
  }

  /** The same, but all the links of a chain count for the place of its first. */
  chainNameOf(node: number): string | undefined {
    const name = this.nameOf(node);
    if (name === undefined) return undefined;
    const { lastStep, parent } = this.pathOf(node);
    return lastStep?.startsWith(`${this.graph.typeOf(node).name}.`) && parent ? parent.name : name;
  }

  /** Whether the place's last field refers to the node itself. */
  isHeldDirectly(node: number): boolean {
    return (this.valueFor(node) & ROLE_MASK) === ROLE.itself;
  }

  private derive(from: number, node: number, ofFrom: number): number {
    const { graph, internals } = this;
    const value = ({ id }: Place, role: number = ROLE.itself): number => (id << ROLE_BITS) | role;
    const place = from === graph.root ? undefined : this.places[ofFrom >> ROLE_BITS];
    if (this.isAnchor[graph.classIdOf(node)]) return value(this.start(this.anchorName(node), place));
    if (!place) return value(this.start(this.rootName(node), undefined));
    const role = ofFrom & ROLE_MASK;
    const isWithin = role === ROLE.inside || internals.isCollection(from);
    if (!isWithin && graph.typeOf(from).isArray) return value(place, ROLE.element);
    const part = isWithin ? internals.partBetween(from, node) : 'field';
    if (part === 'field') return value(this.through(place, role, from, node));
    const variable = part === 'element' ? this.threadLocalPlace(place, from, node) : undefined;
    return variable ? value(variable) : value(place, ROLE[part]);
  }

  /** A thread's map is no collection of like things: each ThreadLocal is a variable of its own. */
  private threadLocalPlace(map: Place, entry: number, node: number): Place | undefined {
    const { graph } = this;
    const { objects } = graph;
    if (graph.typeOf(entry).internalName !== THREAD_LOCAL_ENTRY || !this.canExtend(map)) return undefined;
    const variable = this.task.attempt('a thread-local variable', () => {
      const key = objects.reference(graph.addressOf(entry), 'referent');
      return key === graph.addressOf(node) ? undefined : threadLocalName(objects, key);
    });
    return variable === undefined ? undefined : this.start(`${map.name}[${variable}]`, map, map.depth + 1);
  }

  private anchorName(node: number): string {
    const type = this.graph.typeOf(node);
    return (type.kind === 'mirror' && objectName(this.graph, node, this.task)) || `loader (a ${type.name})`;
  }

  /** Without line numbers, and with the threads of a pool as one. */
  private rootName(node: number): string {
    return rootStep(this.graph, node, this.task)
      .replace(/thread "[^"]*"/, (thread) => thread.replace(/\d+"$/, '*"'))
      .replace(/(, frame \S+?):\d+/, '$1');
  }

  private start(name: string, parent: Place | undefined, depth: number = 0): Place {
    const place = this.starts.get(name) ?? this.add(name, parent, NO_FIELD, depth);
    this.starts.set(name, place);
    return place;
  }

  private through(place: Place, role: number, from: number, node: number): Place {
    const { graph } = this;
    const field = graph.classIdOf(from) * (LABEL.largest + 1) + (graph.labelOf(from, node) ?? 0);
    const key = 2 * field + Number(role === ROLE.element);
    const known = place.next.get(key);
    if (known) return known;
    const next =
      this.earlierRound(place, field) ??
      this.extended(place, role, field, graph.typeOf(from).name, graph.edgeName(from, node));
    place.next.set(key, next);
    return next;
  }

  /** A list or a tree comes back to a field again and again. */
  private earlierRound(place: Place, field: number): Place | undefined {
    for (let each: Place | undefined = place; each && each.depth > 0; each = each.parent)
      if (each.field === field) return each;
    return undefined;
  }

  private extended(place: Place, role: number, field: number, holder: string, via: string): Place {
    const { text, isStart } = fieldStep(via);
    if (isStart) return this.start(text, place);
    if (!this.canExtend(place)) return place;
    return this.add(
      place.name + (role === ROLE.element ? '[*]' : '') + text,
      place,
      field,
      place.depth + 1,
      holder + text,
    );
  }

  private canExtend({ depth }: Place): boolean {
    return depth < DEEPEST && this.places.length < MOST_PLACES;
  }

  private add(name: string, parent: Place | undefined, field: number, depth: number, lastStep?: string): Place {
    const place = { id: this.places.length, name, parent, field, depth, lastStep, next: new Map() };
    this.places.push(place);
    return place;
  }
}
