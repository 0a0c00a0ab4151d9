// The SDK's own client, connected to the built program.
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect } from 'vitest';
import { PROGRAM } from './jdks.ts';

export async function withMcp(words, use, program = [process.execPath, PROGRAM]) {
  const client = new Client({ name: 'test', version: '1' });
  const [command, ...args] = [...program, 'mcp', ...words];
  await client.connect(new StdioClientTransport({ command, args, env: process.env }));
  /** The answer, which must be whole. */
  async function call(name, input = {}, options = {}) {
    const { isError, content, structuredContent } = await client.callTool({ name, arguments: input }, options);
    expect(isError, content[0].text).toBeFalsy();
    expect(JSON.parse(content[0].text)).toEqual(structuredContent);
    expect(structuredContent).toMatchObject({ complete: true, problems: [] });
    return structuredContent;
  }
  try {
    return await use(call, client);
  } finally {
    await client.close();
  }
}

/** The message of a call that fails, whether the protocol or the tool refuses it. */
export const refusalOf = (client, name, input) =>
  client.callTool({ name, arguments: input }).then(
    ({ isError, content }) => (isError ? content[0].text : 'it was answered'),
    ({ message }) => message,
  );
