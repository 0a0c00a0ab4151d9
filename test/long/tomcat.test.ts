import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgsStringToArgv } from 'string-argv';
import { expect, test } from 'vitest';
import { ask, scratchFolder } from '../support/cli.ts';
import { jdksOf, ROOT, sample } from '../support/jdks.ts';
import { Jvm } from '../support/jvm.ts';
import { freePort, SERVERS } from '../support/servers.ts';

const { Tomcat } = SERVERS;
const COMMANDS = readFileSync(join(ROOT, 'docs/tomcat.md'), 'utf8').match(/(?<=^coldspot ).*/gm);
const ROUNDS = 30;

test.each(process.env.CI === 'true' || existsSync(Tomcat.home) ? sample(jdksOf(11, 25)) : [])(
  "the manual's case study on $name",
  async (jdk) => {
    const folder = scratchFolder();
    const port = await freePort();
    const jvm = new Jvm(jdk, [], { folder, ...(await Tomcat.prepare(folder, port, jdk)) });
    try {
      await jvm.until(Tomcat.ready);
      for (let round = 0; round < ROUNDS; round++) {
        await Tomcat.work(port, round);
        if (round === 4) await ask('snapshot', jvm.pid, '-o', jvm.path('before.core'));
      }
      await ask('snapshot', jvm.pid, '-o', jvm.path('after.core'));
      const answers = [];
      for (const command of COMMANDS)
        answers.push(
          await ask(...parseArgsStringToArgv(command).map((word) => (word.endsWith('.core') ? jvm.path(word) : word))),
        );
      const [grown, users, sessions, found] = answers.map(({ rows }) => rows);
      expect(grown[0].name).toMatch(/\.manager\.sessions$/);
      expect(users.map(({ key }) => key).sort()).toEqual(['user-0', 'user-1', 'user-2', 'user-3']);
      expect(users.reduce((sum, { instances }) => sum + instances, 0)).toBe(50 * ROUNDS);
      expect(sessions).toEqual([expect.objectContaining({ 'o.id': expect.stringMatching(/^[0-9A-F]{32}$/) })]);
      expect(found[0].via).toContain(`.sessions["${sessions[0]['o.id']}"].attributes["order"]`);
    } finally {
      await jvm.dispose();
    }
  },
);
