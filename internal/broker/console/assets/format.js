// Spells numbers and times for people.

const whole = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const rough = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });
const rougher = new Intl.NumberFormat('en', { maximumSignificantDigits: 2 });
const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });

export const formatCount = (count) => whole.format(count);

/** formatNumber keeps three digits or so: 0.25, 14.2, 1,204, 1.2M. */
export function formatNumber(number) {
  const size = Math.abs(number);
  return (size >= 1e5 ? compact : size >= 100 ? whole : size >= 1 ? rough : rougher).format(number);
}

export const formatCompact = (number) => compact.format(number);

export const formatDegree = (degree) => (degree === 0 || degree === 1 ? String(degree) : degree.toFixed(2));

export const plural = (count, one, many = `${one}s`) => `${formatCount(count)} ${count === 1 ? one : many}`;

export function formatBytes(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return `${formatNumber(bytes / 1024 ** power)} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
}

/** formatSpan is a length of time in words, such as "3 minutes". */
export function formatSpan(seconds) {
  const [unit, length] = [['day', 86400], ['hour', 3600], ['minute', 60]].find(([, least]) => seconds >= 2 * least) ?? ['second', 1];
  return plural(Math.max(1, Math.round(seconds / length)), unit);
}

/** formatTime gives the time of day for today, and adds the date for other days. */
export function formatTime(time) {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString(undefined, today ? { timeStyle: 'medium' } : { dateStyle: 'medium', timeStyle: 'short' });
}

/** sentence makes one of the server's messages start with a capital. */
export const sentence = (text) => text.replace(/^[a-z]+(?= )/, (word) => word[0].toUpperCase() + word.slice(1));
