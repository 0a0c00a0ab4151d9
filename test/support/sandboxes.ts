// The single executable, and bubblewrap sandboxes that stand for containers.
import { execFileSync } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { CASES } from './cases.ts';
import { scratchFolder } from './cli.ts';
import { ROOT } from './jdks.ts';

export const NOBODY = 54321;

/** It is made of the dist/ that the other tests use, and so without building that again. */
export function buildBinary() {
  const folder = scratchFolder();
  chmodSync(folder, 0o755);
  execFileSync(process.execPath, ['scripts/build-binary.mjs', join(folder, 'coldspot')], { cwd: ROOT, stdio: 'pipe' });
  return join(folder, 'coldspot');
}

const librariesOf = (program) => execFileSync('ldd', [program], { encoding: 'utf8' }).match(/\/\S+/g);
const readOnly = (paths) => [...new Set(paths)].flatMap((path) => ['--dir', dirname(path), '--ro-bind', path, path]);

/**
 * The words that start the executable in a read-only root with nothing but its libraries and the `mounts`: no Node, shell, /tmp,
 * /etc or environment. `asUser` has the options of setpriv.
 */
export function inBareRoot(binary, mounts = [], asUser = []) {
  const files = readOnly([...librariesOf(binary), '/usr/bin/setpriv', ...librariesOf('/usr/bin/setpriv')]);
  const root = [
    '--ro-bind',
    binary,
    '/coldspot',
    ...files,
    '--proc',
    '/proc',
    '--dev',
    '/dev',
    ...mounts,
    '--remount-ro',
    '/',
  ];
  return [
    '/usr/bin/bwrap',
    '--die-with-parent',
    '--clearenv',
    ...root,
    '--chdir',
    '/',
    '/usr/bin/setpriv',
    ...asUser,
    '/coldspot',
  ];
}

export const asUser = (id) => [`--reuid=${id}`, `--regid=${id}`, '--clear-groups'];

/** A JDK and the options of a Jvm that is PID 1 of a container, as a user with no name. Outside, no file has the JDK's paths. */
export function contained(jdk) {
  // conda-forge's JDK takes libraries from the folders above it.
  const [, top = jdk.home, below = ''] = /^(.*\/coldspot-jdks\/[^/]+)(.*)$/.exec(jdk.home) ?? [];
  const system = ['/usr', '/lib', '/lib64', '/bin', '/etc'].flatMap((path) => ['--ro-bind-try', path, path]);
  const mounts = [
    ...system,
    '--ro-bind',
    top,
    '/inside',
    '--ro-bind',
    CASES,
    '/cases',
    '--proc',
    '/proc',
    '--dev',
    '/dev',
    '--perms',
    '1777',
    '--tmpfs',
    '/tmp',
  ];
  return {
    jdk: { ...jdk, tool: (name) => `/inside${below}/bin/${name}` },
    options: (...program) => ({
      launcher: [
        '/usr/bin/bwrap',
        '--die-with-parent',
        '--unshare-pid',
        '--as-pid-1',
        ...mounts,
        '--chdir',
        '/',
        '/usr/bin/setpriv',
        '--pdeathsig=KILL',
        ...asUser(NOBODY),
      ],
      program: ['-cp', '/cases', ...program],
    }),
  };
}

/** The words that put a program among the processes of a container, as kubectl debug --target does. */
export const besideProcess = (pid) => [
  '/usr/bin/nsenter',
  `--target=${pid}`,
  '--pid',
  '/usr/bin/unshare',
  '--mount-proc',
];
