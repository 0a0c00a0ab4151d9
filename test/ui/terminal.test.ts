import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { DEMO, program } from '../support/cli.ts';
import { TmuxPane } from '../support/tmux.ts';

function start(env = {}) {
  const pane = new TmuxPane([DEMO.before, DEMO.after], 80, 24, env);
  onTestFinished(() => pane.close());
  return pane;
}

async function expectRestored(pane, status) {
  expect(await pane.press([], /icanon/)).toMatch(new RegExp(`^before\n(Terminated\n)?status ${status}\nicanon\n`));
  expect(pane.tmux('display', '-p', '#{alternate_on} #{cursor_flag}')).toBe('0 1\n');
}

test('a journey: diff, growing class, an instance, its card, back, resize, quit', async () => {
  const pane = start();
  await pane.press([], /findings, gravest first/);
  expect(pane.tmux('capture-pane', '-p', '-e')).toMatch(/\[3[1-6]m/);
  const diff = await pane.press(['Tab', 'Tab', 'Tab'], /› .*\+60,000 .*Shop\$Session/);
  await pane.press(['Enter'], /1 of 62,000/);
  const object = await pane.press(['Enter'], /cartCents/);
  await pane.press(['c'], /Card 0x\w+ is (clean|dirty)[\s\S]*Shop\$Session/);
  expect(await pane.press(['Escape'], /cartCents/)).toBe(object);
  await pane.press(['Escape'], /1 of 62,000/);
  expect(await pane.press(['Escape'], /\+60,000/)).toBe(diff);

  pane.tmux('resize-window', '-x', 160, '-y', 48);
  const wide = await pane.press([], /─{100}.*\n(.*\n){43}.*q quit/);
  expect(wide.match(/ coldspot /g)).toHaveLength(1);
  pane.tmux('resize-window', '-x', 80, '-y', 24);
  expect(await pane.press([], /^ coldspot .*\n\[1 Overview\](.*\n){21}.*q quit/)).toBe(diff);
  pane.tmux('send-keys', 'q');
  await expectRestored(pane, 0);
});

test('NO_COLOR leaves no colour, and Ctrl-C restores the terminal', async () => {
  const pane = start({ NO_COLOR: '1' });
  await pane.press([], /findings, gravest first/);
  expect(pane.tmux('capture-pane', '-p', '-e')).not.toMatch(/[[;](3[0-8]|9[0-7])[m;]/);
  pane.tmux('send-keys', 'C-c');
  await expectRestored(pane, 0);
});

test('SIGTERM restores the terminal', async () => {
  const pane = start();
  await pane.press([], /q quit/);
  const shell = pane.tmux('display', '-p', '#{pane_pid}').trim();
  process.kill(Number.parseInt(readFileSync(`/proc/${shell}/task/${shell}/children`, 'utf8'), 10), 'SIGTERM');
  await expectRestored(pane, 143);
});

test('without a terminal it prints the info report and a hint', () => {
  const { status, stdout, stderr } = program([DEMO.after]);
  expect([status, stdout]).toEqual([0, program(['info', DEMO.after]).stdout]);
  expect(stderr).toContain('the inspector needs a terminal');
});
