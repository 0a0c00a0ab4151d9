// Turns the tree of merged paths into the lines that are shown.

import type { JavaClass } from '../../../java/classes.js';
import {
  canBeInside,
  type FieldRole,
  isAlwaysInside,
  isCollection,
  isKeyField,
  roleOfField,
} from '../../../java/collections/internals.js';
import { nestsArrays } from '../../../java/collections/libraries/nodes.js';
import type { Branch } from '../graph/merged-paths.js';
import type { PathStep } from '../graph/why.js';

/** One line of a tree of merged paths. When it is folded, several branches can share a line. */
export interface BranchLine extends Pick<Branch, 'instances' | 'bytes' | 'objects' | 'repeats' | 'strength'> {
  readonly depth: number;
  readonly sample: PathStep;
  /** The field, or `[*]` for the elements of a collection and `{*}` for a map's keys and a set's members. */
  readonly step: string;
  readonly isInside: boolean;
}

interface Reached {
  readonly branch: Branch;
  readonly sample: PathStep;
  readonly role: FieldRole;
  /** For an internal, its collection. */
  readonly owner?: JavaClass;
}

/** `holder` is `collection`, or one of its internals. */
function roleOf(collection: JavaClass, holder: JavaClass, { via, type }: PathStep): FieldRole {
  if (isAlwaysInside(type) || (holder.isArray && nestsArrays(collection, holder, type))) return 'inside';
  const [name] = via.split('|');
  // The branch of a tree's nodes has their common superclass, which may lack the field.
  const role = roleOfField(
    holder,
    holder.instanceFields.findLast((field) => field.name === name) ?? { name, owner: holder },
  );
  return role === 'inside' && !canBeInside(type) ? 'field' : role;
}

/** `owner` is the collection that the parent is inside, if any. */
function* childrenOf(parent: Branch, owner: JavaClass | undefined, folds: boolean): Generator<Reached> {
  const holder = parent.sample?.type;
  const collection = owner ?? (holder && isCollection(holder) ? holder : undefined);
  for (const branch of parent.children) {
    const { sample } = branch;
    if (!sample) continue;
    const role = holder && collection ? roleOf(collection, holder, sample) : 'field';
    // An internal is skipped only if all its paths go on through it: the instances that were asked about may be internals
    // themselves.
    const isOnTheWay = branch.instances === branch.children.reduce((sum, { instances }) => sum + instances, 0);
    if (folds && role === 'inside' && isOnTheWay) yield* childrenOf(branch, collection, folds);
    else yield { branch, sample, role, owner: role === 'inside' ? collection : undefined };
  }
}

function stepOf({ sample: { via }, role }: Reached): string {
  if (role !== 'element') return via;
  return isKeyField(via) ? '{*}' : '[*]';
}

function* linesBelow(
  parents: readonly Pick<Reached, 'branch' | 'owner'>[],
  folds: boolean,
  depth: number,
): Generator<BranchLine> {
  const groups = new Map<unknown, Reached[]>();
  for (const { branch, owner } of parents) {
    for (const child of childrenOf(branch, owner, folds)) {
      const key =
        folds && depth > 0 && child.sample.type.kind !== 'mirror'
          ? `${stepOf(child)} ${child.sample.type.name} ${child.branch.strength}`
          : child;
      groups.set(key, [...(groups.get(key) ?? []), child]);
    }
  }
  const total = (group: readonly Reached[], field: 'instances' | 'bytes' | 'objects'): number =>
    group.reduce((sum, { branch }) => sum + branch[field], 0);
  for (const group of [...groups.values()].sort((a, b) => total(b, 'instances') - total(a, 'instances'))) {
    const [first] = group;
    yield {
      depth,
      sample: first.sample,
      step: stepOf(first),
      isInside: first.role === 'inside',
      instances: total(group, 'instances'),
      bytes: total(group, 'bytes'),
      objects: total(group, 'objects'),
      repeats: group.some(({ branch }) => branch.repeats),
      strength: first.branch.strength,
    };
    yield* linesBelow(group, folds, depth + 1);
  }
}

/** Depth first, with the most instances first. Folding leaves out the internals of collections. */
export const branchLines = (tree: Branch, folds: boolean): Generator<BranchLine> =>
  linesBelow([{ branch: tree }], folds, 0);
