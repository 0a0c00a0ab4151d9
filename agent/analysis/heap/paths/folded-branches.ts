// Turns the tree of merged paths into the lines that are shown.

import {
  canBeInside,
  type FieldRole,
  isCollection,
  isKeyField,
  roleOfField,
} from '../../../java/collections/internals.js';
import type { ObjectReader } from '../../../java/object-reader.js';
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
}

function* childrenOf(objects: ObjectReader, parent: Branch, isInside: boolean, folds: boolean): Generator<Reached> {
  const holder = parent.sample?.type;
  const isWithin = holder && (isInside || isCollection(holder));
  for (const branch of parent.children) {
    const { sample } = branch;
    if (!sample) continue;
    const field = holder?.instanceFields.findLast(({ name }) => name === sample.via.split('|')[0]);
    const through = isWithin ? roleOfField(holder, field) : 'field';
    const role = through === 'inside' && !canBeInside(sample.type) ? 'field' : through;
    // An internal is skipped only if all its paths go on through it: the instances that were asked about may be internals
    // themselves.
    const isOnTheWay = branch.instances === branch.children.reduce((sum, { instances }) => sum + instances, 0);
    if (folds && role === 'inside' && isOnTheWay) yield* childrenOf(objects, branch, true, folds);
    else yield { branch, sample, role };
  }
}

function stepOf({ sample: { via }, role }: Reached): string {
  if (role !== 'element') return via;
  return isKeyField(via) ? '{*}' : '[*]';
}

function* linesBelow(
  objects: ObjectReader,
  parents: readonly Pick<Reached, 'branch' | 'role'>[],
  folds: boolean,
  depth: number,
): Generator<BranchLine> {
  const groups = new Map<unknown, Reached[]>();
  for (const { branch, role } of parents) {
    for (const child of childrenOf(objects, branch, role === 'inside', folds)) {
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
    yield* linesBelow(objects, group, folds, depth + 1);
  }
}

/** Depth first, with the most instances first. Folding leaves out the internals of collections. */
export const branchLines = (objects: ObjectReader, tree: Branch, folds: boolean): Generator<BranchLine> =>
  linesBelow(objects, [{ branch: tree, role: 'field' }], folds, 0);
