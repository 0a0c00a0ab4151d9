// Compiles the JavaScript that a user passes to `eval`, `--where` and `--select`. Nothing from an image is ever compiled.

import { badInput, ImageError } from '../../../agent/base/errors.js';
import { OPERATORS, OPERATORS_NAME, withJavaOperators, withoutWrappers } from './java-operators.js';

/** These match a string literal, which is left alone, or an integer literal with the text before and after it. */
const STRING = /"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`(?:\\.|[^`\\])*`/g;
const INTEGER = new RegExp(
  `${STRING.source}|([!=]==\\s*-?)?(?<![\\w$.])(0[xX][\\da-fA-F]+|\\d+)([nlL]?)(?![\\w$.])`,
  'g',
);

/**
 * A Java long is read as a number, or as a bigint beyond 2^53. So each integer literal is rewritten to the same type, and
 * `o.id === 9007199254740993` works.
 */
function withLongLiterals(code: string): string {
  return code.replace(INTEGER, (whole, comparison = '', digits?: string, suffix?: string) => {
    if (digits === undefined) return whole;
    const isBig = !Number.isSafeInteger(Number(digits)) || (suffix === 'n' && comparison === '');
    return comparison + digits + (isBig ? 'n' : '');
  });
}

/** What is run in place of the user's code. */
export const translated = (code: string): string => withJavaOperators(withLongLiterals(code));

type Compiled = (...values: unknown[]) => unknown;

function attemptCompile(parameters: readonly string[], body: string): Compiled | SyntaxError {
  try {
    return new Function(OPERATORS_NAME, ...parameters, `'use strict';\n${body}`).bind(undefined, OPERATORS);
  } catch (error) {
    if (error instanceof SyntaxError) return error;
    throw error;
  }
}

const asExpression = (code: string): string => translated(`return (\n${code.replace(/;\s*$/, '')}\n);`);

export function compileExpression(code: string, parameters: readonly string[]): Compiled {
  const compiled = attemptCompile(parameters, asExpression(code));
  if (compiled instanceof SyntaxError) throw badInput(`"${code}" is not a JavaScript expression: ${compiled.message}`);
  return compiled;
}

/** An expression, or statements whose value is that of a `return`, or else of the last one. */
export function compileScript(code: string, parameters: readonly string[]): Compiled {
  const expression = attemptCompile(parameters, asExpression(code));
  if (!(expression instanceof SyntaxError)) return expression;
  const statements = translated(code.replace(/^\ufeff?#!.*/, ''));
  const body = attemptCompile(parameters, statements);
  if (body instanceof SyntaxError) throw badInput(`that is not JavaScript: ${body.message}`);
  try {
    new (process.getBuiltinModule('node:vm').Script)(statements);
  } catch {
    // The code compiles as a function's body but not as a script, so it has a `return`.
    return body;
  }
  return compileExpression(`eval(${JSON.stringify(statements)})`, parameters);
}

/** The fields that an expression reads straight from `o`, unless it gives that name to something else too. */
export function fieldsReadBy(code: string): string[] {
  const bare = code.replace(STRING, '""');
  if (/(?<![\w$.])o\s*(,[^()]*)?\)?\s*=>/.test(bare)) return [];
  return [...bare.matchAll(/(?<![\w$./])o\??\.([\p{L}_][\p{L}\w$]*)/gu)]
    .map(([, name]) => name)
    .filter((name) => name !== 'toString');
}

/** What the user's code threw, as bad input. An ImageError already says what is wrong. */
export const userError = (code: string, error: unknown): unknown =>
  error instanceof ImageError
    ? error
    : badInput(`${code} failed: ${error instanceof Error ? withoutWrappers(error.message) : error}`);
