// Finds a cycle among the nodes of a map. Threads that change a HashMap or a TreeMap without a lock can leave one, and a thread that
// then follows the links never comes back.

import type { Address } from '../../base/address.js';
import type { Instance } from '../instance.js';

const NODE = /^java\/util\/(HashMap\$(Node|TreeNode|Entry)|LinkedHashMap\$Entry|WeakHashMap\$Entry|TreeMap\$Entry)$/;
/** Each group of fields must lead to an end. Those of different groups point back at each other by design. */
const LINKS = [['next'], ['parent'], ['left', 'right']];

const isNode = ({ type }: Instance): boolean => NODE.test(type.internalName);

const linked = (node: Instance, name: string): Instance | undefined => (node.has(name) ? node.hiding(name) : undefined);

/** A depth-first search, in which a node that is met again below itself closes a cycle. */
function hasCycle(first: Instance, fields: readonly string[]): boolean {
  const above = new Set<Address>();
  const done = new Set<Address>();
  const stack = [{ node: first, next: 0 }];
  for (let top = stack.at(-1); top; top = stack.at(-1)) {
    above.add(top.node.address);
    if (top.next === fields.length) {
      above.delete(top.node.address);
      // A tree can be larger than a Set, and only a node with two parents would be searched twice.
      if (done.size < 2 ** 20) done.add(top.node.address);
      stack.pop();
      continue;
    }
    const node = linked(top.node, fields[top.next++]);
    if (node && above.has(node.address)) return true;
    if (node && !done.has(node.address)) stack.push({ node, next: 0 });
  }
  return false;
}

const leadsIntoCycle = (node: Instance): boolean => LINKS.some((fields) => hasCycle(node, fields));

/** Whether the object is a map with a cycle, or a node of a map from which links lead into one. */
export function isCyclic(object: Instance): boolean {
  if (isNode(object)) return leadsIntoCycle(object);
  const { type } = object;
  if (type.extends('java/util/TreeMap')) {
    const root = object.optional('root');
    return root !== undefined && leadsIntoCycle(root);
  }
  if (!type.extends('java/util/HashMap') && !type.extends('java/util/WeakHashMap')) return false;
  const { length, at } = object.array('table');
  for (let bin = 0; bin < length; bin++) {
    const first = object.at(at(bin));
    if (first && leadsIntoCycle(first)) return true;
  }
  return false;
}
