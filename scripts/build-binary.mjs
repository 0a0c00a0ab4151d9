// `npm run build:binary -- FILE` makes one executable of the Node that runs this script and of dist/.
import { execFileSync } from 'node:child_process';
import {
  chmodSync,
  copyFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, resolve } from 'node:path';
import { packageNotice } from './notices.mjs';

/** Node has this text once, and the injection sets a flag beside it. */
const FUSE = 'NODE_SEA_FUSE_fce680ab2cc467b6e072b8b5df1996b2';
/** index.js is the library, which the executable does not use. */
const ASSET = /^(?!index\.js$).*(\.js|\.cache|\.wasm|-thread\.cjs)$/;

function fail(message) {
  console.error(`build:binary: ${message}`);
  process.exit(2);
}

/** The build of koffi that suits this machine is the one that it loads. */
function addonPath() {
  const require = createRequire(import.meta.url);
  try {
    require('koffi');
  } catch {
    fail('the package koffi does not load; run "npm ci" with the optional dependencies');
  }
  return Object.keys(require.cache).find((path) => path.endsWith('koffi.node'));
}

if (process.argv.length !== 3) fail('give the name of the file to write, as in "npm run build:binary -- coldspot"');
if (process.platform !== 'linux') fail('the executable is for Linux, and is built there');
// npm runs scripts in the package's folder, wherever the user is.
const output = resolve(process.env.INIT_CWD ?? '.', process.argv[2]);
if (existsSync(output) && !(statSync(output).isFile() && readFileSync(output).includes(`${FUSE}:1`)))
  fail(`${output} exists, and is not an earlier build; choose another name`);
if (!readFileSync(process.execPath).includes(FUSE))
  fail(
    `${process.execPath} cannot be made into a single executable, as when it uses libnode; use a build from nodejs.org`,
  );
const addon = addonPath();

mkdirSync(dirname(output), { recursive: true });
const folder = mkdtempSync(join(dirname(output), '.coldspot-'));
try {
  const [settings, blob, notices, executable] = ['sea.json', 'blob', 'notices', 'coldspot'].map((name) =>
    join(folder, name),
  );
  const node = `Node.js ${process.version} (MIT, with the licences of its parts)\n\nSee LICENSE in the source of that release.`;
  const texts = [
    readFileSync('LICENSE', 'utf8'),
    readFileSync('dist/NOTICES.txt', 'utf8'),
    packageNotice('node_modules/koffi'),
    node,
  ];
  writeFileSync(notices, texts.join('\n\n'));
  const built = readdirSync('dist').flatMap((name) => (ASSET.test(name) ? [[name, `dist/${name}`]] : []));
  const assets = { ...Object.fromEntries(built), 'koffi.node': addon, 'NOTICES.txt': notices };
  writeFileSync(
    settings,
    JSON.stringify({ main: 'dist/coldspot.cjs', output: blob, assets, disableExperimentalSEAWarning: true }),
  );
  execFileSync(process.execPath, ['--experimental-sea-config', settings], { stdio: 'pipe' });
  copyFileSync(process.execPath, executable);
  chmodSync(executable, 0o755);
  // As a program of its own, since it warns of harmless things in Node's file.
  const injection = ['node_modules/postject/dist/cli.js', executable, 'NODE_SEA_BLOB', blob, '--sentinel-fuse', FUSE];
  execFileSync(process.execPath, injection, { stdio: 'pipe' });
  execFileSync(executable, ['--version']);
  renameSync(executable, output);
} finally {
  rmSync(folder, { recursive: true });
}
console.log(`Wrote ${output}, ${Math.round(statSync(output).size / 1e6)} MB.`);
