// Bundles the program and the library into dist/. Code splitting keeps Ink out of scripted commands.
import { chmodSync, rmSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { build } from 'esbuild';

// Ink imports this optional package only in its development mode.
const withoutDevtools = {
  name: 'without-devtools',
  setup(bundler) {
    bundler.onResolve({ filter: /^react-devtools-core$/ }, ({ path }) => ({ path, namespace: 'empty' }));
    bundler.onLoad({ filter: /.*/, namespace: 'empty' }, () => ({ contents: 'export default {}' }));
  },
};

// Loading string-width takes a third of a bare Node start, and yargs measures text on every run. Plain ASCII needs none of it.
const lazyStringWidth = {
  name: 'lazy-string-width',
  setup(bundler) {
    bundler.onResolve({ filter: /^string-width$/, namespace: 'file' }, ({ resolveDir }) => ({
      path: relative('.', resolveDir),
      namespace: 'lazy',
    }));
    bundler.onLoad({ filter: /.*/, namespace: 'lazy' }, ({ path }) => ({
      resolveDir: resolve(path),
      contents: `export default (text, options) =>
        typeof text === 'string' && /^[ -~]*$/.test(text) ? text.length : require('string-width').default(text, options);`,
    }));
  },
};

rmSync('dist', { recursive: true, force: true });
await build({
  entryPoints: { coldspot: 'src/cli/main.ts', index: 'agent/index.ts', worker: 'src/ui/engine/worker.ts' },
  outdir: 'dist',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  minifyWhitespace: true,
  minifySyntax: true,
  legalComments: 'linked',
  define: { 'process.env.NODE_ENV': '"production"' },
  banner: {
    js: "import{createRequire as bundleRequire}from'node:module';const require=bundleRequire(import.meta.url);",
  },
  plugins: [withoutDevtools, lazyStringWidth],
});
chmodSync('dist/coldspot.js', 0o755);
