// Rewrites a user's expression so that `==`, `!`, `&&` and the like treat views as the Java values that they stand for.
// JavaScript's operators cannot be overloaded, so each operand is wrapped in a call.

import type { AnyNode } from 'acorn';
import { parse } from 'acorn';
import { sourceOf } from '../../../agent/api/field-proxy.js';
import { badInput } from '../../../agent/base/errors.js';

/** The name under which rewritten code expects OPERATORS. */
export const OPERATORS_NAME = '$java';

/** V8 quotes the code in some of its messages, and the user never wrote our wrappers. */
export const withoutWrappers = (message: string): string => message.replace(/\$java\.\w+(\(\.\.\.\))?/g, '(…)');

const isObject = (value: unknown): value is object => typeof value === 'object' && value !== null;

export const OPERATORS = {
  /**
   * Each read makes a new view, so views are compared by address. A view of a text or a number is compared by its value.
   */
  equal(a: unknown, b: unknown, isStrict: boolean): boolean {
    const [first, second] = [sourceOf(a), sourceOf(b)];
    if (first && second) return a === b || (first.equals?.(second) ?? false);
    if ((first || second) && (a instanceof Date || b instanceof Date)) return Number(a) === Number(b);
    // biome-ignore lint/suspicious/noDoubleEquals: it is the user's operator.
    return isStrict && !first && !second ? a === b : a == b;
  },

  /** An AtomicBoolean counts as its value. */
  truth(value: unknown): unknown {
    const scalar = sourceOf(value)?.scalar?.();
    return typeof scalar === 'boolean' ? scalar : value;
  },

  /**
   * Throws if a value has no such property. A view does that by itself, but a string or a number would silently give undefined.
   */
  having(value: unknown, name: string): unknown {
    const isPlain = !isObject(value) && value !== undefined && value !== null && typeof value !== 'function';
    if (!isPlain || name in Object(value)) return value;
    throw badInput(`a ${typeof value} has no member named ${name}; strings and boxes are plain values here`);
  },
};

const isNode = (value: unknown): value is AnyNode => isObject(value) && 'type' in value && 'start' in value;

/** Wrapping a part of an optional chain would keep it from ending early. */
function isInOptionalChain(node: AnyNode): boolean {
  if (node.type === 'MemberExpression') return node.optional || isInOptionalChain(node.object);
  return node.type === 'CallExpression' && (node.optional || isInOptionalChain(node.callee));
}

/** The start of the call that a child of this node is to be wrapped in, if any. */
function wrapperOf(parent: AnyNode, child: AnyNode): [name: string, rest: string] | undefined {
  const isCondition =
    ('test' in parent && parent.test === child && parent.type !== 'SwitchCase') ||
    (parent.type === 'UnaryExpression' && parent.operator === '!') ||
    (parent.type === 'LogicalExpression' && parent.operator !== '??');
  if (isCondition) return ['truth', ''];
  if (
    parent.type !== 'MemberExpression' ||
    parent.object !== child ||
    parent.computed ||
    parent.property.type !== 'Identifier'
  )
    return undefined;
  const isExempt =
    child.type === 'Super' || (child.type === 'Identifier' && child.name === 'o') || isInOptionalChain(child);
  return isExempt ? undefined : ['having', `,${JSON.stringify(parent.property.name)}`];
}

function rewritten(code: string, node: AnyNode): string {
  if (node.type === 'BinaryExpression' && /^[=!]==?$/.test(node.operator)) {
    const operands = [node.left, node.right].map((operand) => `(${rewritten(code, operand)})`);
    return `${node.operator[0] === '!' ? '!' : ''}${OPERATORS_NAME}.equal(${operands},${node.operator.length === 3})`;
  }
  const children = Object.values(node)
    .flat()
    .filter(isNode)
    .sort((a, b) => a.start - b.start || b.end - a.end);
  let text = '';
  let done = node.start;
  for (const child of children) {
    // A shorthand property is its own key, and `new` would take a wrapper for the constructor.
    if (child.start < done || (node.type === 'NewExpression' && node.callee === child)) continue;
    const wrapper = wrapperOf(node, child);
    const inner = rewritten(code, child);
    text +=
      code.slice(done, child.start) + (wrapper ? `${OPERATORS_NAME}.${wrapper[0]}((${inner})${wrapper[1]})` : inner);
    done = child.end;
  }
  return text + code.slice(done, node.end);
}

/** Code that does not parse is given back as it is, for V8 to say what is wrong with it. */
export function withJavaOperators(code: string): string {
  try {
    const program = parse(code, {
      ecmaVersion: 'latest',
      allowReturnOutsideFunction: true,
      allowAwaitOutsideFunction: true,
    });
    return code.slice(0, program.start) + rewritten(code, program) + code.slice(program.end);
  } catch (error) {
    if (error instanceof SyntaxError) return code;
    throw error;
  }
}
