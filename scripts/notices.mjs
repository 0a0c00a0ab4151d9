// The licences of all that the build bundles.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const DEMANGLER = 'node_modules/gecko-profiler-demangle';

/** The Rust crates in the demangler's WebAssembly, whose package does not list them. */
const CRATE_LICENCES = {
  cpp_demangle: 'MIT OR Apache-2.0',
  dlmalloc: 'MIT OR Apache-2.0',
  'msvc-demangler': 'MIT OR NCSA',
  once_cell: 'MIT OR Apache-2.0',
  'rustc-demangle': 'MIT OR Apache-2.0',
  'wasm-bindgen': 'MIT OR Apache-2.0',
};

function crateNotice() {
  // Its panic messages have the path of each crate's source.
  const paths = readFileSync(join(DEMANGLER, 'index_bg.wasm'), 'latin1').matchAll(/\/([a-z_-]+)-(\d+\.\d+\.\d+)\//g);
  const lines = [...new Map([...paths].map(([, name, version]) => [name, version]))].sort().map(([name, version]) => {
    if (!CRATE_LICENCES[name])
      throw new Error(`demangler.wasm has the crate ${name}; add its licence to scripts/notices.mjs`);
    return `${name} ${version} (${CRATE_LICENCES[name]})`;
  });
  const heading =
    "demangler.wasm, from gecko-profiler-demangle, also holds Rust's standard library (MIT OR Apache-2.0) and:";
  return [heading, '', ...lines].join('\n');
}

export function packageNotice(folder) {
  const { name, version, license, author } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  if (!license) throw new Error(`${name} states no licence, so it cannot be bundled`);
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|copying|notice)/i.test(file));
  const texts = files.map((file) => readFileSync(join(folder, file), 'utf8').trim());
  if (files.length === 0 && license !== 'MIT') throw new Error(`${name} has no licence file; add its terms here`);
  const mitTerms = readFileSync('LICENSE', 'utf8')
    .replace(/^.*?(?=Permission)/s, '')
    .trim();
  const withoutFile = `Copyright (c) ${author?.name ?? author}\n\n${mitTerms}`;
  return [`${name} ${version} (${license})`, ...(texts.length > 0 ? texts : [withoutFile])].join('\n\n');
}

/** `metafiles` are esbuild's, one for each bundle. */
export function notices(metafiles) {
  const inputs = metafiles
    .flatMap(({ outputs }) => Object.values(outputs))
    .flatMap((output) => Object.keys(output.inputs));
  const folders = inputs.flatMap((path) => /^(?!\w+:).*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []);
  const packages = [...new Set([...folders, DEMANGLER].map(packageNotice))].sort();
  const parts = ['coldspot is under the MIT licence, and bundles the following.', ...packages, crateNotice()];
  return `${parts.join(`\n\n${'-'.repeat(80)}\n\n`)}\n`;
}
