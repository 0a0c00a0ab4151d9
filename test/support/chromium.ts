import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';

// It resolves no name, so that neither a page nor the browser's own services reach the network.
const FLAGS = [
  '--headless',
  '--no-sandbox',
  '--disable-gpu',
  '--disable-dev-shm-usage',
  '--disable-background-networking',
  '--no-proxy-server',
  '--host-resolver-rules=MAP * ~NOTFOUND',
  '--remote-debugging-pipe',
];

/** Opens a file in Chromium, and gives `use` the DevTools protocol of its page, and the events so far. */
export async function withPage(path, use) {
  const profile = mkdtempSync(join(tmpdir(), 'coldspot-'));
  const child = spawn('chromium', [...FLAGS, `--user-data-dir=${profile}`], {
    stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe'],
  });
  await once(child, 'spawn');
  const exited = once(child, 'exit');
  const [awaited, events] = [new Map(), []];
  let [rest, lastId] = ['', 0];
  child.stdio[4].setEncoding('utf8').on('data', (text) => {
    const messages = (rest + text).split('\0');
    rest = messages.pop();
    for (const message of messages.map((each) => JSON.parse(each))) {
      if (!message.id) events.push(message);
      awaited.get(message.id ?? message.method)?.(message);
    }
  });
  const next = (key) => new Promise((resolve) => awaited.set(key, resolve));
  const call = async (method, params, sessionId) => {
    child.stdio[3].write(`${JSON.stringify({ id: ++lastId, method, params, sessionId })}\0`);
    const { result, error } = await next(lastId);
    if (error) throw new Error(`${method}: ${error.message}`);
    return result;
  };
  try {
    const { targetId } = await call('Target.createTarget', { url: 'about:blank' });
    const { sessionId } = await call('Target.attachToTarget', { targetId, flatten: true });
    const send = (method, params) => call(method, params, sessionId);
    for (const domain of ['Page', 'Network', 'Log', 'Runtime']) await send(`${domain}.enable`);
    await Promise.all([next('Page.loadEventFired'), send('Page.navigate', { url: pathToFileURL(path).href })]);
    const evaluate = async (expression) => {
      const { result, exceptionDetails } = await send('Runtime.evaluate', { expression, returnByValue: true });
      if (exceptionDetails) throw new Error(result.description);
      return result.value;
    };
    const eventsOf = (name) => events.filter(({ method }) => method === name).map(({ params }) => params);
    return await use({ send, evaluate, eventsOf });
  } finally {
    call('Browser.close');
    await exited;
    rmSync(profile, { recursive: true, force: true, maxRetries: 5 });
  }
}
