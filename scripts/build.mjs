// Bundles the program and the library into dist/. docs/architecture.md says why it is split as it is.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { chmodSync, copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { builtinModules } from 'node:module';
import { basename, relative, resolve } from 'node:path';
import { build } from 'esbuild';
import { buildKernels } from './build-kernels.mjs';
import { notices } from './notices.mjs';

// Ink imports this optional package only in its development mode.
const withoutDevtools = {
  name: 'without-devtools',
  setup(bundler) {
    bundler.onResolve({ filter: /^react-devtools-core$/ }, ({ path }) => ({ path, namespace: 'empty' }));
    bundler.onLoad({ filter: /.*/, namespace: 'empty' }, () => ({ contents: 'export default {}' }));
  },
};

// Loading string-width and its first use take two bare Node starts, and yargs and Ink measure text on every run. Latin
// letters and the inspector's own glyphs are one column wide, and need none of it. The pattern is a string
// because esbuild escapes those, and a bundle that is all ASCII loads faster.
const lazyStringWidth = {
  name: 'lazy-string-width',
  setup(bundler) {
    bundler.onResolve({ filter: /^string-width$/, namespace: 'file' }, ({ resolveDir }) => ({
      path: relative('.', resolveDir),
      namespace: 'lazy',
    }));
    bundler.onLoad({ filter: /.*/, namespace: 'lazy' }, ({ path }) => ({
      resolveDir: resolve(path),
      contents: `const narrow = new RegExp('^[ -~¡-¬®-ʯ…›‹←-↓─-▟▸▾◂✗]*$');
      export default (text, options) => {
        const unstyled = typeof text === 'string' && text.replace(/\\x1b\\[[\\d;]*m/g, '');
        return unstyled !== false && narrow.test(unstyled)
          ? unstyled.length
          : require('string-width').default(text, options);
      }`,
    }));
  },
};

// yargs loads assert, and searches the working folder and all above it for a package.json, whose absence it reports with an
// AssertionError. Together that takes a fifth of a bare Node start, and we use nothing that it finds. It would also read its
// messages from a folder "locales" outside our package, where anybody's file may be; its own English needs no file.
const leanYargs = {
  name: 'lean-yargs',
  setup(bundler) {
    const sources = {
      'escalade/sync': 'export default () => { throw new Error("not searched"); }',
      fs: 'export const readFileSync = undefined, writeFile = undefined, statSync = () => ({ isFile: () => false });',
      assert: `export const strictEqual = (a, b) => a === b || require('node:assert').strictEqual(a, b);
        export const notStrictEqual = (a, b) => a !== b || require('node:assert').notStrictEqual(a, b);`,
    };
    bundler.onResolve({ filter: /^(assert|escalade\/sync)$/ }, ({ path, importer }) =>
      importer.includes('/yargs/') ? { path, namespace: 'lean' } : undefined,
    );
    bundler.onResolve({ filter: /^fs$/ }, ({ path, importer }) =>
      importer.includes('/y18n/') ? { path, namespace: 'lean' } : undefined,
    );
    bundler.onLoad({ filter: /.*/, namespace: 'lean' }, ({ path }) => ({ contents: sources[path] }));
  },
};

// Ink awaits at its top level, which esbuild allows only in an ES module, and the single executable cannot import one. So the
// inspector is bundled as a module with no imports, which can then be the body of an async function.
const requiredBuiltins = {
  name: 'required-builtins',
  setup(bundler) {
    bundler.onResolve({ filter: new RegExp(`^(node:.*|${builtinModules.join('|')})$`) }, ({ path, kind }) =>
      kind === 'require-call' ? { path, external: true } : { path, namespace: 'builtin' },
    );
    bundler.onLoad({ filter: /.*/, namespace: 'builtin' }, ({ path }) => ({
      contents: `module.exports = require('${path}')`,
    }));
  },
};

/** An index on disk is used only by the code that wrote it. */
function libraryDigest() {
  const names = readdirSync('agent', { recursive: true })
    .filter((name) => name.endsWith('.ts'))
    .sort();
  return names.reduce((hash, name) => hash.update(readFileSync(`agent/${name}`)), createHash('sha256')).digest('hex');
}

const common = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  minifyWhitespace: true,
  minifySyntax: true,
  legalComments: 'linked',
  metafile: true,
  define: { 'process.env.NODE_ENV': '"production"', 'process.env.COLDSPOT_BUILD': JSON.stringify(libraryDigest()) },
  plugins: [withoutDevtools, lazyStringWidth, leanYargs],
};

rmSync('dist', { recursive: true, force: true });
const library = await build({
  ...common,
  entryPoints: { index: 'agent/api/index.ts' },
  outdir: 'dist',
  format: 'esm',
  // Node prints the line of an error that a script does not catch.
  lineLimit: 120,
  banner: {
    js: "import{createRequire as bundleRequire}from'node:module';const require=bundleRequire(import.meta.url);",
  },
});
const inScript = { ...common.define, 'import.meta.url': 'bundleUrl', 'import.meta.resolve': 'undefined' };
const inspector = await build({
  ...common,
  stdin: { contents: "import { inspect } from './src/ui/start.ts'; bundle.exports = { inspect };", resolveDir: '.' },
  outfile: 'dist/inspector.js',
  format: 'esm',
  plugins: [...common.plugins, requiredBuiltins],
  // Ink's layout engine would load all of fetch to read a data URL, which it can also decode by itself.
  define: { ...inScript, fetch: 'undefined' },
  banner: { js: '(async function(bundle,require,bundleUrl){"use strict";' },
  footer: { js: '})' },
});
const script = (entryPoint, outfile) =>
  build({
    ...common,
    entryPoints: [entryPoint],
    outfile,
    format: 'cjs',
    define: inScript,
    banner: { js: '(function(module,require,bundleUrl){"use strict";' },
    footer: { js: '})' },
  });
const bundles = readdirSync('src/cli/bundles').map((file) => basename(file, '.ts'));
const commands = await Promise.all(bundles.map((name) => script(`src/cli/bundles/${name}.ts`, `dist/${name}.js`)));
const server = await script('src/mcp/start.ts', 'dist/mcp.js');
const threads = await build({
  ...common,
  entryPoints: {
    'disassembler-thread': 'agent/api/disassembler-thread.ts',
    'heap-thread': 'agent/api/heap-thread.ts',
    'dump-thread': 'agent/api/dump-thread.ts',
    'pool-thread': 'agent/api/pool-thread.ts',
    'inspector-thread': 'src/service/worker.ts',
  },
  outdir: 'dist',
  outExtension: { '.js': '.cjs' },
  format: 'cjs',
  legalComments: 'none',
  // Capstone's loader reads `__dirname`, which a thread of the single executable lacks.
  define: { ...common.define, 'import.meta.url': '__filename', __dirname: '""' },
});
await build({
  ...common,
  entryPoints: ['src/cli/launch.cts'],
  outfile: 'dist/coldspot.cjs',
  format: 'cjs',
  legalComments: 'none',
  define: { ...common.define, 'import.meta.url': '__filename' },
});
chmodSync('dist/coldspot.cjs', 0o755);
copyFileSync('node_modules/gecko-profiler-demangle/index_bg.wasm', 'dist/demangler.wasm');
copyFileSync('node_modules/@alexaltea/capstone-js/dist/capstone.wasm', 'dist/capstone.wasm');
await buildKernels('dist/kernels.wasm');
writeFileSync(
  'dist/NOTICES.txt',
  notices([library, inspector, ...commands, server, threads].map(({ metafile }) => metafile)),
);

for (const name of bundles) execFileSync(process.execPath, ['scripts/code-cache.mjs', name]);
