// Shows events and notifications of any form in a line or two.

import { degreeRing, h } from './dom.js';
import { formatCount, formatNumber, formatTime } from './format.js';

const titleKeys = ['title', 'headline', 'subject', 'name', 'summary', 'message', 'address', 'text'];
const [mostFields, longestValue] = [5, 120];

const isObject = (value) => value !== null && Object.getPrototypeOf(value) === Object.prototype;

/** leaves lists the first paths of an event, with their values. */
function leaves(object, prefix = '') {
  return Object.entries(object).slice(0, 50).flatMap(([key, value]) => (
    isObject(value) && prefix.split('.').length < 3 ? leaves(value, `${prefix}${key}.`) : [[prefix + key, value]]));
}

function spell(value) {
  const text = typeof value === 'string' ? value : Array.isArray(value) && value.length && value.every((item) => typeof item === 'string') ? value.join(', ') : JSON.stringify(value);
  return text.length > longestValue ? `${text.slice(0, longestValue)}…` : text;
}

/** summary puts first the fields that a query names. An event without a title is known by its topic. */
function summary({ event, topic, bindings = {} }, named) {
  const all = leaves(event);
  const title = titleKeys.map((key) => all.find(([path, value]) => path.split('.').at(-1) === key && value && typeof value === 'string')).find(Boolean);
  const isNamed = ([path]) => path.startsWith('?') || named.some((name) => path === name || path.startsWith(`${name}.`));
  const fields = [...leaves(bindings, '?'), ...all.filter((leaf) => leaf !== title)].sort((a, b) => isNamed(b) - isNamed(a));
  return [
    h('span.clip.title', title ? spell(title[1]) : topic),
    h('span.values', fields.slice(0, mostFields).map((leaf) => h('span.clip', { class: isNamed(leaf) && 'named' }, h('span.muted', spell(leaf[0])), ' ', spell(leaf[1])))),
  ];
}

/**
 * eventRow is a list item whose button asks why. Named holds the fields that the query uses.
 * The lead stands in for the ring of the degree, and badges follow the title.
 */
export function eventRow(item, { named = [], lead = degreeRing(item.degree), badges, question = 'Why?', onWhy }) {
  const [title, values] = summary(item, named);
  return h('li.event', { 'data-seq': item.seq },
    lead,
    h('span.lines', h('span.name', title, badges), values),
    h('span.when.muted.small', h('time', { datetime: item.time }, formatTime(item.time)), h('span', `#${formatCount(item.seq)}`)),
    h('button.button.small.why', { type: 'button', 'aria-label': `${question} Event ${item.seq}`, onclick: () => onWhy(item) }, question));
}

export function rankBadges({ rank, score, cleared }) {
  return [
    rank && h('span.badge.good', { title: `Score ${formatNumber(score)}` }, `rank ${rank}`),
    cleared && h('span.badge', 'cleared'),
  ];
}
