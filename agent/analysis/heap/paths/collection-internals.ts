// Tells a collection's own machinery, such as its table and nodes, from the elements that it holds, so that paths and trees
// can leave the machinery out.

import type { Task } from '../../../base/task.js';
import { alongPaths } from '../../../graph/along-paths.js';
import type { Paths } from '../../../graph/graph.js';
import type { JavaClass } from '../../../java/classes.js';
import {
  canBeInside,
  type FieldRole,
  isAlwaysInside,
  isCollection,
  roleOfField,
} from '../../../java/collections/internals.js';
import { nestsArrays } from '../../../java/collections/libraries/nodes.js';
import { LABEL, LABEL_UNIT } from '../../../java/object-arrays.js';
import type { ObjectGraph } from '../graph/object-graph.js';

export const NO_COLLECTION = -1;

interface ClassRoles {
  readonly isCollection: boolean;
  readonly canBeInside: boolean;
  readonly isAlwaysInside: boolean;
  /** The role of each field, by the label of its edges. */
  readonly fieldRoles: FieldRole[];
}

/** Tells which nodes of a graph are the tables, nodes and backing maps of which collection. */
export class CollectionInternals {
  private readonly classes: (ClassRoles | undefined)[];
  /** The owner's node + 1, or NO_COLLECTION. */
  private readonly owners: (node: number) => number;

  constructor(
    private readonly graph: ObjectGraph,
    private readonly task: Task,
    search: Paths = graph.paths,
  ) {
    this.classes = Array(graph.objects.classes.byId.length).fill(undefined);
    const isOutside = (node: number): boolean => !this.rolesOf(node).canBeInside;
    const derive = (from: number, node: number, ofFrom: number): number => {
      if (from === graph.root || isOutside(node)) return NO_COLLECTION;
      const isWithin = ofFrom > 0 || this.isCollection(from);
      const owner = ofFrom > 0 ? ofFrom : from + 1;
      return isWithin && this.roleBetween(from, node, owner - 1) === 'inside' ? owner : NO_COLLECTION;
    };
    this.owners = alongPaths(search, derive, isOutside);
  }

  isCollection(node: number): boolean {
    return this.rolesOf(node).isCollection;
  }

  /** The outermost collection that a reachable node is inside, or NO_COLLECTION. */
  ownerOf(node: number): number {
    const owner = node !== this.graph.root && this.rolesOf(node).canBeInside ? this.owners(node) : NO_COLLECTION;
    return owner > 0 ? owner - 1 : NO_COLLECTION;
  }

  /** The collection that a node is inside, or the node itself if it is an outermost collection. */
  collectionAt(node: number): number {
    const owner = this.ownerOf(node);
    return owner === NO_COLLECTION && node !== this.graph.root && this.isCollection(node) ? node : owner;
  }

  /** The role of the reference from `from`, which is a collection or one of its internals, to `node`. */
  roleBetween(from: number, node: number, owner?: number): FieldRole {
    const holder = this.graph.typeOf(from);
    const target = this.rolesOf(node);
    if (target.isAlwaysInside) return 'inside';
    if (holder.isArray && target.canBeInside && this.graph.typeOf(node).isArray) {
      const collection = owner ?? this.ownerOf(from);
      if (collection !== NO_COLLECTION && nestsArrays(this.graph.typeOf(collection), holder, this.graph.typeOf(node)))
        return 'inside';
    }
    const { fieldRoles } = this.rolesOf(from);
    // The graph has no edge to a weak referent, so that has no label.
    const label = holder.isArray
      ? LABEL.element
      : (this.graph.labelOf(from, node) ?? Math.floor((holder.referent?.offset ?? 0) / LABEL_UNIT));
    fieldRoles[label] ??= roleOfField(
      holder,
      holder.instanceFields.find(({ offset }) => offset === LABEL_UNIT * label),
    );
    return fieldRoles[label] === 'inside' && !target.canBeInside ? 'field' : fieldRoles[label];
  }

  private rolesOf(node: number): ClassRoles {
    const id = this.graph.classIdOf(node);
    this.classes[id] ??= this.read(this.graph.typeOf(node));
    return this.classes[id];
  }

  private read(type: JavaClass): ClassRoles {
    const facts = this.task.attempt(`the class ${type.name}`, () => ({
      isCollection: isCollection(type),
      canBeInside: canBeInside(type),
      isAlwaysInside: isAlwaysInside(type),
    }));
    return { isCollection: false, canBeInside: false, isAlwaysInside: false, ...facts, fieldRoles: [] };
  }
}
