// npm runs this to build the package. For a global install from git, it has not installed the build tools.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';

// A global install hands its settings down to every npm that it starts.
const LOCAL = ['--global=false', '--location=project', '--prefix=.'];
const npm = (...words) =>
  execFileSync(process.execPath, [process.env.npm_execpath, ...words, ...LOCAL], { stdio: 'inherit' });

if (!['assemblyscript', 'esbuild', 'typescript'].every((tool) => existsSync(`node_modules/${tool}`)))
  npm('ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund', '--dry-run=false');
npm('run', 'build');
