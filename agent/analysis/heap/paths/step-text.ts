// The text of the single steps of a path: roots, fields, and objects that have a name.

import type { Task } from '../../../base/task.js';
import { typeName } from '../../../formats/classfile/class-names.js';
import { Instance } from '../../../java/instance.js';
import { loaderName } from '../../../java/values/language.js';
import type { ObjectGraph } from '../graph/object-graph.js';
import { stepTo } from '../graph/why.js';

/** What a thread, class or loader is called. Undefined for any other object. */
export function objectName(graph: ObjectGraph, node: number, task: Task): string | undefined {
  return task.attempt("an object's name", () => {
    const self = new Instance(graph.objects, graph.addressOf(node));
    if (self.type.kind === 'mirror') return `class ${graph.objects.mirroredName(self.address)}`;
    if (self.type.extends('java/lang/Thread')) return `thread "${self.text('name') ?? ''}"`;
    const name = self.type.extends('java/lang/ClassLoader') ? loaderName(self) : undefined;
    return name === undefined ? undefined : `loader "${name}"`;
  });
}

/** The first step of a path. A root that has no name and is in no variable is described by the object that it holds. */
export function rootStep(graph: ObjectGraph, node: number, task: Task): string {
  const { via, type, root } = stepTo(graph, graph.root, node, task);
  if (via.includes(', variable ')) return via;
  const name = root?.kind === 'JNI global' ? undefined : objectName(graph, node, task);
  return name ?? `${via} (a ${type.isArray ? typeName(type.internalName) : type.name})`;
}

/** Turns an edge's name into a step, and says whether it is a static field, from which a path can start. */
export function fieldStep(via: string): { text: string; isStart: boolean } {
  if (via.startsWith('static ')) return { text: via.slice('static '.length), isStart: true };
  return { text: via.startsWith('[') ? via : `.${via}`, isStart: false };
}
