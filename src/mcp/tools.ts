// Which queries are served as tools, and the schema of each one's arguments.

import { QUERIES } from '../queries/index.js';
import type { Arguments, Parameter, Query } from '../queries/query.js';
import type { Request } from '../service/protocol.js';
import { DEFAULT_ROWS, MOST_ROWS, type Paging } from './pages.js';

export interface Served {
  readonly images: readonly string[];
  readonly withContents: boolean;
}

export interface Tool {
  readonly name: string;
  readonly description: string;
  /** A JSON Schema. */
  readonly schema: { readonly type: 'object'; readonly [keyword: string]: unknown };
  /** `input` has been checked against the schema. */
  requestFor(input: Readonly<Record<string, unknown>>): { request: Request; paging: Paging };
}

const PAGING = {
  limit: {
    type: 'integer',
    minimum: 1,
    maximum: MOST_ROWS,
    description: `at most this many rows (default ${DEFAULT_ROWS})`,
  },
  cursor: {
    type: 'string',
    pattern: '^\\d{1,15}$',
    description: "the last answer's nextCursor, with the same other arguments",
  },
};

function schemaOf({ type, describe: description, choices, isImage }: Parameter, { images }: Served): object {
  const text = { type: 'string', enum: isImage ? images : choices };
  if (type === 'boolean') return { type, description };
  if (type === 'count') return { type: 'integer', minimum: 0, description };
  return type === 'strings' ? { type: 'array', items: text, description } : { ...text, description };
}

function toolOf(query: Query, served: Served): Tool {
  const { images, withContents } = served;
  const target = query.target ?? { name: 'image', describe: 'the image to read' };
  const parameters = Object.entries(query.parameters).filter(
    ([, { effect, isForShell, showsContents }]) => !effect && !isForShell && (withContents || !showsContents),
  );
  const properties = {
    [target.name]: schemaOf({ type: 'string', describe: target.describe, isImage: true }, served),
    ...Object.fromEntries(parameters.map(([name, parameter]) => [name, schemaOf(parameter, served)])),
    ...PAGING,
  };
  const required = [
    ...(images.length > 1 ? [target.name] : []),
    ...parameters.flatMap(([name, parameter]) => (parameter.required ? name : [])),
  ];
  return {
    name: query.name,
    description: query.describe,
    // This drops the keywords that are undefined, which a schema may not have.
    schema: JSON.parse(JSON.stringify({ type: 'object', properties, required, additionalProperties: false })),
    requestFor: (input) => ({
      request: {
        query: query.name,
        image: `${input[target.name] ?? images[0]}`,
        args: Object.fromEntries(parameters.map(([name]) => [name, input[name]])) as Arguments,
      },
      paging: { first: Number(input.cursor ?? 0), limit: Number(input.limit ?? DEFAULT_ROWS) },
    }),
  };
}

/** Those that only read, and by default only those that can leave the application's data out. */
export const toolsFor = (served: Served): Tool[] =>
  QUERIES.filter(
    ({ effects = [], canHideContents }) => effects.length === 0 && (served.withContents || canHideContents),
  ).map((query) => toolOf(query, served));
