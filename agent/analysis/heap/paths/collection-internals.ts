import type { Task } from '../../../base/task.js';
import { alongPaths } from '../../../graph/along-paths.js';
import type { Paths } from '../../../graph/graph.js';
import type { JavaClass } from '../../../java/classes.js';
import { canBeInside, isCollection, type Part, partThrough } from '../../../java/collections/internals.js';
import { LABEL, LABEL_UNIT } from '../../../java/object-arrays.js';
import type { ObjectGraph } from '../graph/object-graph.js';

export const NO_COLLECTION = -1;

interface ClassFacts {
  readonly isCollection: boolean;
  readonly canBeInside: boolean;
  /** By an edge's label. */
  readonly parts: Part[];
}

/** Tells which nodes of a graph are the tables, nodes and backing maps of which collection. */
export class CollectionInternals {
  private readonly classes: (ClassFacts | undefined)[];
  /** One more than the owner's node, or NO_COLLECTION. */
  private readonly owners: (node: number) => number;

  constructor(
    private readonly graph: ObjectGraph,
    private readonly task: Task,
    search: Paths = graph.paths,
  ) {
    this.classes = Array(graph.objects.classes.byId.length).fill(undefined);
    const isOutside = (node: number): boolean => !this.factsOf(node).canBeInside;
    const derive = (from: number, node: number, ofFrom: number): number => {
      if (from === graph.root || isOutside(node)) return NO_COLLECTION;
      const isWithin = ofFrom > 0 || this.isCollection(from);
      if (!isWithin || this.partBetween(from, node) !== 'inside') return NO_COLLECTION;
      return ofFrom > 0 ? ofFrom : from + 1;
    };
    this.owners = alongPaths(search, derive, isOutside);
  }

  isCollection(node: number): boolean {
    return this.factsOf(node).isCollection;
  }

  /** The outermost collection that a reachable node is inside, or NO_COLLECTION. */
  ownerOf(node: number): number {
    const owner = node !== this.graph.root && this.factsOf(node).canBeInside ? this.owners(node) : NO_COLLECTION;
    return owner > 0 ? owner - 1 : NO_COLLECTION;
  }

  /** Its owner, or else itself if it is a collection. */
  collectionAt(node: number): number {
    const owner = this.ownerOf(node);
    return owner === NO_COLLECTION && node !== this.graph.root && this.isCollection(node) ? node : owner;
  }

  /** `from` is a collection, or inside one. */
  partBetween(from: number, node: number): Part {
    const holder = this.graph.typeOf(from);
    const { parts } = this.factsOf(from);
    // A weak referent has no edge.
    const label = holder.isArray
      ? LABEL.element
      : (this.graph.labelOf(from, node) ?? Math.floor((holder.referent?.offset ?? 0) / LABEL_UNIT));
    parts[label] ??= partThrough(
      holder,
      holder.instanceFields.find(({ offset }) => offset === LABEL_UNIT * label),
    );
    return parts[label] === 'inside' && !this.factsOf(node).canBeInside ? 'field' : parts[label];
  }

  private factsOf(node: number): ClassFacts {
    const id = this.graph.classIdOf(node);
    this.classes[id] ??= this.read(this.graph.typeOf(node));
    return this.classes[id];
  }

  private read(type: JavaClass): ClassFacts {
    const facts = this.task.attempt(`the class ${type.name}`, () => ({
      isCollection: isCollection(type),
      canBeInside: canBeInside(type),
    }));
    return { isCollection: facts?.isCollection ?? false, canBeInside: facts?.canBeInside ?? false, parts: [] };
  }
}
