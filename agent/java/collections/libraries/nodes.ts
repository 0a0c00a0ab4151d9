// Which classes and fields are the machinery of the libraries' collections, for folding paths.

import { type JavaClass, type JavaField, sourceFieldName } from '../../classes.js';
import { CAFFEINE, GUAVA, unshaded } from './caches.js';

const oneOf = (...patterns: string[]): RegExp => new RegExp(`^(${patterns.join('|')})`);

/** The classes that only a collection refers to, and that are never its elements. */
const NODE = oneOf(
  String.raw`scala/collection/(immutable/((BitmapIndexed|HashCollision)\w+Node|\w*RedBlackTree\$\w*Tree)|concurrent/\w+Node)$`,
  String.raw`scala/collection/mutable/(DefaultEntry|LinkedEntry|\w+\$(Node|Entry|LinkedEntry|Tree|ResizableArrayAccess))$`,
  String.raw`clojure/lang/Persistent(Vector|HashMap)\$\w*Node$`,
  String.raw`${GUAVA}/LocalCache\$(Segment|\w+Entry|\w+Reference|\w+Queue(\$1)?)$`,
  String.raw`${CAFFEINE}/(Node$|References\$|BoundedLocalCache\$(Add|Update|Removal)Task|\w*(Deque|Buffer|Queue|TimerWheel))`,
);
/** These are machinery too, but a program may hold one itself: a node of Clojure's sorted map is also its entry. */
const ALSO_INSIDE = oneOf(
  'scala/Tuple2$',
  'scala/collection/mutable/LinkedList$',
  String.raw`clojure/lang/(PersistentTreeMap\$Node|PersistentVector\$ChunkedSeq)$`,
  'java/util/concurrent/atomic/AtomicReference(Array)?$',
);
/** Until Scala 2.12 the children in a hash trie are maps or sets. */
const ARRAY_OF_NODES = /^\[Lscala\/collection\/immutable\/Hash(Map|Set);$/;
const LIBRARY = oneOf(
  'scala/(collection/|Tuple2$)',
  'clojure/lang/(A?Persistent|MapEntry)',
  'kotlin/collections/',
  GUAVA,
  CAFFEINE,
);
const KEY = /^_?(key[1-4]?|k|elem[1-4])$/;
const ELEMENT = /^(_?(value[1-4]?|val|first)|v|head|elem|nullValue|_[12])$/;
/** These can lead to a collection that is no part of this one. */
const OTHER = /^(_meta|d|default\w+|comp|ord|ordering|removalNotificationQueue|edit)$/;

const descendsFrom = (names: RegExp, type: JavaClass): boolean =>
  !type.isArray && type.lineage.some(({ internalName }) => names.test(unshaded(internalName)));

export const isLibraryNode = (type: JavaClass): boolean => descendsFrom(NODE, type);

export const canBeInsideLibrary = (type: JavaClass): boolean => isLibraryNode(type) || descendsFrom(ALSO_INSIDE, type);

export const isArrayOfLibraryNodes = ({ internalName }: JavaClass): boolean => ARRAY_OF_NODES.test(internalName);

export const isLibraryKey = (name: string): boolean => KEY.test(sourceFieldName(name));

/** Undefined for a field of any other class. */
export function libraryRole({
  name,
  owner,
}: Pick<JavaField, 'name' | 'owner'>): 'inside' | 'element' | 'field' | undefined {
  if (!LIBRARY.test(unshaded(owner.internalName))) return undefined;
  const own = sourceFieldName(name);
  if (OTHER.test(own)) return 'field';
  if (/(ListBuffer|SubVector)$/.test(owner.internalName)) return 'inside';
  return KEY.test(own) || ELEMENT.test(own) ? 'element' : 'inside';
}

/** Whether an array in an array is machinery, as in Scala's Vector. From 2.13 the outer array's class tells. */
export const nestsArrays = (collection: JavaClass, outer: JavaClass, inner: JavaClass): boolean =>
  /^\[+Ljava\/lang\/Object;$/.test(inner.internalName) &&
  collection.extends('scala/collection/immutable/Vector') &&
  (collection.field('display0') !== undefined || outer.internalName.startsWith('[['));
