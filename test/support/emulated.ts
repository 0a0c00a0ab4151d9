// Runs a shell script on an arm64 machine that QEMU emulates. scripts/install-aarch64 and install-aarch64-sweep make the kit.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, mkdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';

export const KIT = join(homedir(), '.cache/coldspot-aarch64');

const init = (script) => `#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc none /proc; mount -t devtmpfs none /dev
for driver in virtio_ring virtio virtio_mmio virtio_blk; do insmod /drivers/$driver.ko* 2> /dev/null; done
mkdir /tmp/out; cd /tmp/out; ulimit -c unlimited
${script}
tar -cf /dev/vda . && echo copied; sync; poweroff -f
`;

/**
 * The machine's root has the archives of the kit, and all that is in `folder`/root. What the script leaves in its working folder is
 * then in `folder`/out. It gives what the console printed.
 */
export async function emulate(
  folder,
  script,
  { kernel = 'vmlinuz', cpu = 'cortex-a72', archives = ['root.cpio'], seconds = 350 } = {},
) {
  const [root, initrd, disk, out] = ['root', 'initrd', 'disk', 'out'].map((name) => join(folder, name));
  for (const each of [root, out]) mkdirSync(each, { recursive: true });
  writeFileSync(join(root, 'init'), init(script), { mode: 0o755 });
  writeFileSync(initrd, '');
  for (const name of archives) appendFileSync(initrd, readFileSync(join(KIT, name)));
  appendFileSync(
    initrd,
    execFileSync('sh', ['-c', 'find . | cpio --quiet -o -H newc'], { cwd: root, maxBuffer: 1 << 28 }),
  );
  writeFileSync(disk, '');
  truncateSync(disk, 2 ** 31);
  const machine = ['-M', 'virt', '-cpu', cpu, '-smp', '2', '-m', '4096', '-nographic', '-nic', 'none', '-no-reboot'];
  const boot = ['-kernel', join(KIT, kernel), '-initrd', initrd, '-append', 'quiet panic=-1'];
  const drive = ['-drive', `if=none,id=out,format=raw,file=${disk}`, '-device', 'virtio-blk-device,drive=out'];
  const qemu = spawn('qemu-system-aarch64', [...machine, ...boot, ...drive], {
    stdio: ['ignore', 'pipe', 'inherit'],
    timeout: 1000 * seconds,
  });
  let log = '';
  qemu.stdout.on('data', (text) => {
    log += text;
  });
  await once(qemu, 'close');
  if (!log.includes('copied')) throw new Error(`The emulated machine did not finish:\n${log}`);
  execFileSync('tar', ['-xf', disk, '-C', out]);
  for (const each of [initrd, disk]) rmSync(each);
  return log;
}
