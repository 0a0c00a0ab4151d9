// Builders, enums, threads, loaders, exceptions and optionals.

import { REDACTED } from '../../base/redaction.js';
import type { Instance } from '../instance.js';
import type { Renderer, Renderers, Showing } from '../renderer.js';
import { inherited, ofNames, value } from '../renderer.js';
import { boxedValue } from './numbers.js';
import { THREAD_LOCAL, threadLocalName } from './thread-locals.js';

function thread(self: Instance): string {
  const name = self.text('name') ?? '';
  // JEP 425 moved a platform thread's own fields to a holder, and put the id in the text.
  if (!self.has('holder'))
    return `Thread[${name},${self.number('priority')},${self.optional('group')?.text('name') ?? ''}]`;
  const id = `#${self.long('tid')}`;
  if (self.type.extends('java/lang/BaseVirtualThread')) return `VirtualThread[${id}${name && `,${name}`}]`;
  const holder = self.follow('holder');
  const hasEnded = (holder.number('threadStatus') & TERMINATED) !== 0;
  return `Thread[${id},${name},${holder.number('priority')},${hasEnded ? '' : (holder.optional('group')?.text('name') ?? '')}]`;
}

/** JVMTI_THREAD_STATE_TERMINATED. */
const TERMINATED = 2;

/** From 9. A subclass may have had a field of that name before. */
export const loaderName = (self: Instance): string | undefined =>
  self.type.field('name')?.owner.name === 'java.lang.ClassLoader' ? self.text('name') : undefined;

/** Its class and address stay, since many loaders can look alike. */
function loader(self: Instance, { show }: Showing): string {
  const classPath = self.type.extends('java/net/URLClassLoader') ? self.optional('ucp') : undefined;
  const urls = classPath?.optional(classPath.fieldAmong('path', 'searchPath'));
  const detail = loaderName(self) ?? (urls?.number('size') ? show(urls.address) : undefined);
  return detail === undefined ? self.label : `${self.label} (${detail})`;
}

function threadLocal({ objects, address, label }: Instance): string {
  const name = threadLocalName(objects, address);
  return name === undefined ? label : `${label} (${name})`;
}

export function throwableTitle(self: Instance, characters: Showing['characters']): string {
  const message = self.reference('detailMessage');
  if (self.objects.hidesContents) return message === 0 ? self.type.name : `${self.type.name}: ${REDACTED}`;
  const reason = message === 0 ? undefined : characters(message);
  const files = self.type.extends('java/nio/file/FileSystemException')
    ? ['file', 'other'].flatMap((field) => self.text(field) ?? [])
    : [];
  return [
    self.type.name,
    ...(files.length > 0 ? [files.join(' -> ')] : []),
    ...(reason === undefined ? [] : [reason]),
  ].join(': ');
}

/** As Double.toString writes it. */
export function doubleText(number: number): string {
  if (!Number.isFinite(number)) return `${number}`;
  const isPlain = number === 0 || (Math.abs(number) >= 1e-3 && Math.abs(number) < 1e7);
  const text = isPlain ? `${Object.is(number, -0) ? '-0' : number}` : number.toExponential().replace(/e\+?/, 'E');
  return text.includes('.') ? text : text.replace(/E|$/, '.0$&');
}

const optionalNumber = (name: string, text: (self: Instance) => unknown = boxedValue): Renderer =>
  value((self) => (self.number('isPresent') ? `${name}[${text(self)}]` : `${name}.empty`));

const entry = value((self, { show }) => `${show(self.reference('key'))}=${show(self.reference('value'))}`);

export const LANGUAGE: Renderers = {
  'java/lang/AbstractStringBuilder': inherited((self, { characters }) =>
    characters(self.address, self.number('count')),
  ),
  'java/lang/Class': ofNames(value(({ objects, address }) => `class ${objects.mirroredName(address)}`)),
  'java/lang/Enum': ofNames(inherited((self) => self.text('name') ?? null)),
  'java/lang/Thread': ofNames(inherited(thread)),
  [THREAD_LOCAL]: ofNames(inherited(threadLocal)),
  'java/lang/ClassLoader': ofNames(inherited(loader)),
  'java/lang/Throwable': ofNames(inherited((self, { characters }) => throwableTitle(self, characters))),
  'java/util/Optional': value((self, { show }) =>
    self.reference('value') === 0 ? 'Optional.empty' : `Optional[${show(self.reference('value'))}]`,
  ),
  'java/util/OptionalInt': optionalNumber('OptionalInt'),
  'java/util/OptionalLong': optionalNumber('OptionalLong'),
  'java/util/OptionalDouble': optionalNumber('OptionalDouble', (self) => doubleText(self.number('value'))),
  'java/util/AbstractMap$SimpleEntry': entry,
  'java/util/AbstractMap$SimpleImmutableEntry': entry,
  'java/util/KeyValueHolder': entry,
  'java/util/regex/Pattern': value((self, { show }) => show(self.reference('pattern'))),
  'java/nio/charset/Charset': inherited((self, { show }) => show(self.reference('name'))),
};
