// java.time in the forms of ISO 8601, and dates as instants.

import type { Instance } from '../instance.js';
import { NoValue } from '../instance.js';
import type { Renderers } from '../renderer.js';
import { value } from '../renderer.js';

const NANOS_PER_SECOND = 1_000_000_000n;
/** The Gregorian calendar repeats after 400 years, and a JavaScript Date spans far fewer years than an Instant. */
const CYCLE = { years: 400, seconds: 146_097n * 86_400n } as const;

const two = (number: number): string => `${number}`.padStart(2, '0');
const yearText = (year: number): string => (year < 0 ? '-' : '') + `${Math.abs(year)}`.padStart(4, '0');
const signedYear = (year: number): string => (year > 9999 ? '+' : '') + yearText(year);
/** In groups of three digits. */
const fraction = (nanos: number): string =>
  nanos === 0 ? '' : `.${`${nanos}`.padStart(9, '0').replace(/(000){1,2}$/, '')}`;

function instant(seconds: bigint, nanos: number): string {
  const date = new Date(1000 * Number(seconds % CYCLE.seconds));
  const year = date.getUTCFullYear() + CYCLE.years * Number(seconds / CYCLE.seconds);
  return `${signedYear(year)}${date.toISOString().slice('YYYY'.length, -'.000Z'.length)}${fraction(nanos)}Z`;
}

/** In UTC, since a Date has no zone of its own. */
function legacyDate(self: Instance): string {
  // After a setter, the time is in the calendar's fields until somebody asks for it.
  if (self.optional('cdate')?.number('normalized') === 0) throw new NoValue();
  const time = self.long('fastTime');
  const millis = ((time % 1000n) + 1000n) % 1000n;
  return instant((time - millis) / 1000n, 1e6 * Number(millis) + (self.has('nanos') ? self.number('nanos') : 0));
}

const monthAndDay = (self: Instance): string => `${two(self.number('month'))}-${two(self.number('day'))}`;
const localDate = (self: Instance): string => `${signedYear(self.number('year'))}-${monthAndDay(self)}`;

function localTime(self: Instance): string {
  const [hour, minute, second, nano] = ['hour', 'minute', 'second', 'nano'].map((field) => self.number(field));
  const seconds = second > 0 || nano > 0 ? `:${two(second)}${fraction(nano)}` : '';
  return `${two(hour)}:${two(minute)}${seconds}`;
}

const localDateTime = (self: Instance): string => `${localDate(self.follow('date'))}T${localTime(self.follow('time'))}`;
const zoneId = (zone: Instance): string => zone.text('id') ?? '';
const offsetDateTime = (self: Instance): string =>
  localDateTime(self.follow('dateTime')) + zoneId(self.follow('offset'));

function zonedDateTime(self: Instance): string {
  const zone = self.follow('zone');
  return offsetDateTime(self) + (zone.address === self.reference('offset') ? '' : `[${zoneId(zone)}]`);
}

function duration(self: Instance): string {
  const total = self.long('seconds') * NANOS_PER_SECOND + self.long('nanos');
  const sign = total < 0 ? '-' : '';
  const nanos = total < 0 ? -total : total;
  const seconds = nanos / NANOS_PER_SECOND;
  const decimals = `.${`${nanos % NANOS_PER_SECOND}`.padStart(9, '0')}`.replace(/\.?0*$/, '');
  const parts = [`${seconds / 3600n}H`, `${(seconds / 60n) % 60n}M`, `${seconds % 60n}${decimals}S`];
  return `PT${parts.flatMap((part) => (/^0[HMS]$/.test(part) ? [] : sign + part)).join('') || '0S'}`;
}

function period(self: Instance): string {
  const parts = Object.entries({ years: 'Y', months: 'M', days: 'D' }).flatMap(([field, unit]) =>
    self.number(field) === 0 ? [] : self.number(field) + unit,
  );
  return `P${parts.join('') || '0D'}`;
}

export const TIMES: Renderers = {
  'java/util/Date': value(legacyDate),
  'java/sql/Date': value(legacyDate),
  'java/sql/Time': value(legacyDate),
  'java/sql/Timestamp': value(legacyDate),
  'java/time/Instant': value((self) => instant(self.long('seconds'), self.number('nanos'))),
  'java/time/Duration': value(duration),
  'java/time/Period': value(period),
  'java/time/LocalDate': value(localDate),
  'java/time/LocalTime': value(localTime),
  'java/time/LocalDateTime': value(localDateTime),
  'java/time/OffsetTime': value((self) => localTime(self.follow('time')) + zoneId(self.follow('offset'))),
  'java/time/OffsetDateTime': value(offsetDateTime),
  'java/time/ZonedDateTime': value(zonedDateTime),
  'java/time/ZoneOffset': value(zoneId),
  'java/time/ZoneRegion': value(zoneId),
  'java/time/Year': value((self) => `${self.number('year')}`),
  'java/time/YearMonth': value((self) => `${yearText(self.number('year'))}-${two(self.number('month'))}`),
  'java/time/MonthDay': value((self) => `--${monthAndDay(self)}`),
};
