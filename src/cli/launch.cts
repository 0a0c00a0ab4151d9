#!/usr/bin/env node
// Starts the commands' bundle from its compiled form. Another version of V8 ignores that, and compiles the source.
const { readFileSync }: typeof import('node:fs') = require('node:fs');
const { pathToFileURL }: typeof import('node:url') = require('node:url');
const { Script }: typeof import('node:vm') = require('node:vm');

const urlOf = (name: string): string => pathToFileURL(`${__dirname}/${name}`).href;
const bundle = { exports: {} as typeof import('./main.js') };
new Script(readFileSync(`${__dirname}/commands.js`, 'utf8'), {
  filename: 'commands.js',
  cachedData: readFileSync(`${__dirname}/commands.cache`),
}).runInThisContext()(bundle, require, urlOf('commands.js'));

void bundle.exports.main(async (images, locations) => {
  const { inspect }: typeof import('../ui/start.js') = await import(urlOf('inspector.js'));
  await inspect(images, locations);
});
