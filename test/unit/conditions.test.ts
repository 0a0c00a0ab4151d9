import { expect, test } from 'vitest';
import { parseCondition } from '../../agent/capture/conditions/condition.ts';
import { mainIn } from '../../agent/capture/process/main-class.ts';
import { cli, DEMO } from '../support/cli.ts';

test.each([
  ['heap>80%', { quantity: 'heap', bound: 80, isPercent: true, includesBound: false }],
  [' RSS >= 1.5 GiB\r\n', { text: 'rss>=1.5gib', bound: 1.5 * 2 ** 30, isPercent: false, includesBound: true }],
  ['rss>512mb', { bound: 2 ** 29 }],
  ['rss>4294967296', { bound: 2 ** 32 }],
  ['cpu>95', { bound: 95, isPercent: true }],
  ['threads>2000', { bound: 2000, isPercent: false }],
])('the condition %j is read', (text, condition) => expect(parseCondition(text)).toMatchObject(condition));

test.each([
  ['heap', /in quotes/],
  ['', /starts with one of heap, rss/],
  ['haep>80%', /starts with one of/],
  ['constructor>1', /starts with one of/],
  ['heap<80%', /as in heap>80%/],
  ['heap>80', /needs % or a unit/],
  ['heap>-1%', /as in/],
  ['threads>2k', /as in threads>2000/],
])('the condition %j is refused', (text, cause) => expect(() => parseCondition(text)).toThrow(cause));

test.each([
  ['/opt/jdk/bin/java -Xmx1g -cp lib/* --add-opens a/b=c com.shop.Main --password x', 'com.shop.Main'],
  ['java -Da=b -jar app.jar secret', 'app.jar'],
  ['java -jar -Dpassword=secret app.jar', 'app.jar'],
  ['java -p mods -m shop/shop.Main', 'shop/shop.Main'],
  ['java --module=shop secret', 'shop'],
  ['java --source 21 Main.java', 'Main.java'],
  ['java @options secret', undefined],
  ['jsvc -user secret Main', undefined],
])('what "%s" runs', (line, main) => expect(mainIn(line.split(' '))).toBe(main));

test.each([
  [['triage'], /either an image, or --pid/],
  [['triage', DEMO.after, '--pid', 1], /either an image, or --pid/],
  [['triage', DEMO.after, '-o', 'image'], /goes with --pid/],
  [['triage', '--pid', 'java'], /takes a process id/],
  [['snapshot', '', '-o', 'image'], /operand is empty/],
  [['snapshot', DEMO.after, '-o', 'image', '--when', 'heap>1%'], /is for a running JVM/],
  [['snapshot', 2 ** 22 + 1, '-o', 'image', '--when', 'heap'], /is not a condition/],
])('%j is refused', async (words, cause) =>
  expect(await cli(words)).toMatchObject({ status: 2, err: expect.stringMatching(cause) }),
);
