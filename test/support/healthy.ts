// Takes snapshots of a healthy server, at rest and under as much load as it can take, and collects what triage says of them.
import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { promisify } from 'node:util';
import { PROGRAM } from './jdks.ts';
import { Jvm } from './jvm.ts';
import { freePort, request, SERVERS } from './servers.ts';

const LONGEST_LOAD_MS = 120_000;
const MOST_ROUNDS = 2000;

/** Tomcat and Jetty get more clients than they have threads, and more threads than the shop has connections. */
export const HEALTHY = {
  Tomcat: { major: 25, clients: 60, shop: { threads: 24 }, flags: ['-Dpool=tomcat-dbcp'] },
  Jetty: { major: 17, clients: 60, shop: { threads: 24 }, flags: ['-Dpool=hikari'] },
  ActiveMQ: { major: 17, clients: 2, flags: ['-Xmx512m'] },
  ZooKeeper: { major: 21, clients: 3, flags: [] },
  OpenSearch: { major: 17, clients: 12, flags: ['-Xms512m', '-Xmx512m'] },
};

export async function withServer(name, jdk, { flags, shop }, use) {
  const [folder, port] = [mkdtempSync(join(tmpdir(), 'server-')), await freePort()];
  const jvm = new Jvm(jdk, flags, { folder, ...(await SERVERS[name].prepare(folder, port, jdk, shop)) });
  try {
    await jvm.until(SERVERS[name].ready);
    jvm.until(/(?!)/).catch(() => {});
    return await use(jvm, port);
  } finally {
    await jvm.dispose();
  }
}

const coldspot = (...words) =>
  promisify(execFile)(process.execPath, [PROGRAM, ...words.map(String)], { maxBuffer: 1 << 26 }).catch((error) => {
    if (error.code !== 3) throw error;
    return error;
  });

/** Half of `count` snapshots are idle, and then half saturated. Each is examined alone, and with the one before it. */
export const findingsOfHealthy = (name, jdk, count) =>
  withServer(name, jdk, HEALTHY[name], async (jvm, port) => {
    const { clients, shop } = HEALTHY[name];
    let round = 0;
    const work = () => (shop ? request(port, '/shop.jsp?list') : SERVERS[name].work(port, round++, jdk));
    const images = [];
    const take = async (state) => {
      for (let index = 0; index < count / 2; index++) {
        images.push(jvm.path(`${state}-${index}`));
        await coldspot('snapshot', jvm.pid, '-o', images.at(-1));
      }
    };
    for (let index = 0; index < 3; index++) await work();
    await take('idle');
    let isWanted = true;
    const deadline = Date.now() + LONGEST_LOAD_MS;
    const load = Array.from({ length: clients }, async () => {
      for (let done = 0; isWanted && done < MOST_ROUNDS && Date.now() < deadline; done++) await work();
    });
    await setTimeout(1500);
    await take('saturated').finally(() => {
      isWanted = false;
    });
    await Promise.all(load);
    jvm.child.kill('SIGSTOP');
    const results = [];
    for (const [index, image] of images.entries()) {
      for (const pair of index === 0 ? [[image]] : [[image], [images[index - 1], image]]) {
        const { rows, problems } = JSON.parse((await coldspot('triage', ...pair, '--json')).stdout);
        results.push({ images: pair.map((path) => path.replace(/.*\//, '')).join(' '), rows, problems });
      }
      if (index > 0) rmSync(images[index - 1]);
    }
    return results;
  });
