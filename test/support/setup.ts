import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { bundleCli } from './bundled-cli.ts';
import { buildCases } from './cases.ts';
import { buildWorkload, jdks, REQUIRED_MAJORS, ROOT } from './jdks.ts';

export default function setup() {
  const missing = REQUIRED_MAJORS.filter((major) => !jdks.some((jdk) => jdk.major === major));
  console.log(`JDKs found: ${jdks.map(({ name }) => name).join(', ') || 'none'}`);
  if (missing.length > 0) {
    const message = `JDKs missing, and not tested: ${missing.join(', ')}. Run scripts/install-jdks to get them.`;
    if (process.env.CI === 'true') throw new Error(message);
    console.warn(message);
  }
  if (jdks.length > 0) for (const build of [buildWorkload, buildCases]) build();
  execFileSync(process.execPath, ['scripts/build.mjs'], { cwd: ROOT });
  bundleCli();
  // Cores, unpacked copies and all else that the tests write go into one folder, which is deleted afterwards.
  const scratch = mkdtempSync(join(tmpdir(), 'coldspot-tests-'));
  process.env.TMPDIR = scratch;
  process.env.XDG_CACHE_HOME = join(scratch, 'cache');
  return () => rmSync(scratch, { recursive: true, force: true });
}
