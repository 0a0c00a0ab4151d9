// Control groups for the processes of a test. Each is made below this process's own group, in cgroup v1.
import { accessSync, constants, mkdtempSync, readFileSync, rmdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

function ownGroup(controller) {
  const line = new RegExp(`^\\d+:(?:\\w+,)*${controller}(?:,\\w+)*:(.*)$`, 'm').exec(
    readFileSync('/proc/self/cgroup', 'utf8'),
  );
  return join('/sys/fs/cgroup', controller, line?.[1] ?? 'none');
}

export const canMakeGroups = ['memory', 'cpu', 'pids'].every((controller) => {
  try {
    accessSync(ownGroup(controller), constants.W_OK);
    return true;
  } catch {
    return false;
  }
});

/** `settings` are by file name. `use` gets the folders, and the words that start a program in them, and must end that program. */
export async function withGroup(settings, use) {
  const folders = {};
  try {
    for (const [file, value] of Object.entries(settings)) {
      const [controller] = file.split('.');
      folders[controller] ??= mkdtempSync(join(ownGroup(controller), 'coldspot-test-'));
      writeFileSync(join(folders[controller], file), `${value}`);
    }
    const enter = 'while [ "$1" != -- ]; do echo $$ > "$1/cgroup.procs"; shift; done; shift; exec "$@"';
    const read = (file) => readFileSync(join(folders[file.split('.')[0]], file), 'utf8');
    return await use({ folders, read, launcher: ['/bin/sh', '-c', enter, 'sh', ...Object.values(folders), '--'] });
  } finally {
    for (const folder of Object.values(folders)) rmdirSync(folder);
  }
}
