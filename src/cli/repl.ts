// The `repl` command: a JavaScript prompt with the image open as `vm`.

import { once } from 'node:events';
import type { AsyncCompleter } from 'node:readline';
import type { JavaImage } from '../../agent/analysis/image.js';
import { fieldNamesOf, memberNamesOf } from '../../agent/api/field-proxy.js';
import { JvmImage } from '../../agent/api/open.js';
import type { Task } from '../../agent/base/task.js';
import { Reading } from '../../agent/model/reading.js';
import { translated } from '../queries/expressions/compile.js';
import { OPERATORS, OPERATORS_NAME, withoutWrappers } from '../queries/expressions/java-operators.js';
import { resultText } from '../queries/expressions/results.js';
import { visible } from '../queries/text.js';

const CLASS_BEING_TYPED = /\.(?:class|instances)\(\s*['"]([^'"]*)$/;
/** Only fields, indexes and `vm.class`, which are safe to evaluate at each press of Tab. */
const PATH_BEING_TYPED = /(?<![\w$.)\]])((?:vm\.class\(['"][^'"]*['"]\)|[\w$]+)(?:\.[\w$]+|\[\d+\])*)\.([\w$]*)$/;

/** The names of classes and fields that could end a line, and the part that they replace. Undefined for any other line. */
export function completeJava(
  line: string,
  vm: JvmImage,
  evaluate: (code: string) => unknown,
): [string[], string] | undefined {
  const className = CLASS_BEING_TYPED.exec(line)?.[1];
  if (className !== undefined)
    return [
      [...new Set(vm.classes.map(({ name }) => name))]
        .filter((name) => name.startsWith(className) && name === visible(name))
        .sort(),
      className,
    ];
  const [, path, start] = PATH_BEING_TYPED.exec(line) ?? [];
  try {
    const value = path === undefined ? undefined : evaluate(path);
    const names = fieldNamesOf(value);
    const all = names && [...names, ...(memberNamesOf(value) ?? [])];
    return all && [all.filter((name) => name.startsWith(start) && name === visible(name)), start];
  } catch {
    // Half-typed code may well throw, which only means that there is nothing to offer.
    return undefined;
  }
}

const safe = (text: string): string => text.split('\n').map(visible).join('\n');

/** A prompt on the process's own terminal. Problems are told as they are met. */
export async function runRepl(image: JavaImage, task: Task, warn: (message: string) => void): Promise<void> {
  const vm = new JvmImage(new Reading(image, task));
  const told = new Set<string>();
  const writer = (result: unknown): string => {
    const text = result instanceof Error ? withoutWrappers(result.message) : resultText(result);
    for (const { kind, message } of task.problems) {
      if (!told.has(message)) warn(`partial answer (${kind}): ${message}`);
      told.add(message);
    }
    return safe(text);
  };
  const isTerminal = process.stdin.isTTY && process.stdout.isTTY;
  if (isTerminal) process.stdout.write('vm is the image. Tab completes classes and fields, and Ctrl-D ends.\n');
  const prompt = isTerminal ? '> ' : '';
  const server = process
    .getBuiltinModule('node:repl')
    .start({ prompt, writer, preview: false, useGlobal: true, ignoreUndefined: true });
  server.context.vm = vm;
  server.context[OPERATORS_NAME] = OPERATORS;
  const { completer, eval: run } = server;
  const evaluate: typeof run = (code, ...rest) => run.call(server, translated(code), ...rest);
  const complete = (line: string, done: (error: null, result: [string[], string]) => void): void => {
    const own = completeJava(line, vm, (code) => process.getBuiltinModule('node:vm').runInThisContext(code));
    if (own) done(null, own);
    else (completer as AsyncCompleter).call(server, line, done as Parameters<AsyncCompleter>[1]);
  };
  Object.assign(server, { completer: complete, eval: evaluate });
  await once(server, 'exit');
}
