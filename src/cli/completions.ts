// Tab completion of commands and options.

import { QUERIES } from '../queries/index.js';

interface Extras {
  /** First words that are not queries. */
  readonly commands: readonly string[];
  /** Options that every query takes. */
  readonly options?: Readonly<Record<string, { readonly choices?: readonly unknown[]; readonly positional?: boolean }>>;
}

/** What the last of these words could become, for the shell and for the inspector's command line. */
export function completions([name = '', ...rest]: readonly string[], extras: Extras): string[] {
  const parameters = Object.entries({ ...QUERIES.find((query) => query.name === name)?.parameters, ...extras.options });
  const options = parameters.filter(([, { positional }]) => !positional).map(([option]) => `--${option}`);
  const choices = parameters.find(([option]) => `--${option}` === rest.at(-2))?.[1].choices?.map(String);
  const last = rest.at(-1);
  if (last === undefined) {
    return [...new Set([...extras.commands, ...QUERIES.map((query) => query.name)])].filter((word) =>
      word.startsWith(name),
    );
  }
  // With no answer, a shell offers file names.
  return (choices ?? (last.startsWith('-') ? options : [])).filter((word) => word.startsWith(last));
}
