// The sheet that says why an event was delivered, or was not.

import { get, path, post } from './api.js';
import { degreeRing, facts, fill, h, icon, notice } from './dom.js';
import { formatCount, formatDegree, formatTime, sentence } from './format.js';
import { highlight } from './syntax.js';
import { failure } from './work.js';

const reasons = {
  delivered: ['Delivered'],
  not_subscribed: ['Before its time', 'The subscription did not exist when this event came. This is how it would have fared.'],
  paused: ['Not delivered', 'The subscription was paused.'],
  quiet: ['Not delivered', 'The event is from a backfill, which only backtests see.'],
  topic: ['Not delivered', 'The event is on another topic.'],
  late: ['Not delivered', 'Another site sent it late for a ranking, and no other subscription sees such an event.'],
  pending: ['Not matched yet', 'The server has not reached this event. Ask again in a moment.'],
  test: ['Not delivered'],
  degree: ['Not delivered'],
  digest: ['Waiting for the digest', 'It is among the best so far, and comes when the period ends if it still is.'],
  score: ['Not ranked'],
  rank: ['Outranked', 'It passed, but has not been among the best.'],
  repeat: ['Held back', 'It passed, but ONCE PER had already delivered its key.'],
  unknown: ['Cannot be told'],
};

/** askWhy shows what became of a stored event for a subscription. */
export function askWhy(subscription, seq, signal) {
  openSheet(seq, signal, async () => {
    const verdict = await get(path`v1/subscriptions/${subscription}/why`, { parameters: { seq }, signal });
    const [title, text] = reasons[verdict.reason] ?? reasons.unknown;
    const rank = verdict.notification?.rank;
    return [
      verdictHead(title, verdict.detail ? `${sentence(verdict.detail)}.` : text, verdict.explanation, verdict.delivered),
      verdict.vocabulary_changed && notice('warning', 'The terms or the cut of that time are no longer kept, so these degrees are by today’s.'),
      tests(verdict.explanation),
      eventSection(verdict.event, [
        ['Subscription', subscription],
        ['Rank when delivered', rank],
        ['Rank now', verdict.rank],
        ['Push', verdict.delivery && pushOf(verdict.delivery)],
      ]),
    ];
  });
}

/** askWhatIf shows how an event fares with a search that is not saved, and with any trial terms and cut. */
export function askWhatIf(trial, event, signal) {
  openSheet(event.seq, signal, async () => {
    const explanation = await post('v1/explain', { ...trial, seq: event.seq }, { signal });
    return [verdictHead(explanation.matches ? 'Would match' : 'Would not match', undefined, explanation, explanation.matches), tests(explanation), eventSection(event, [])];
  });
}

function openSheet(seq, signal, load) {
  const body = h('div.stack', { 'aria-live': 'polite' }, h('p.muted', 'Looking it up…'));
  const sheet = h('dialog.sheet', { 'aria-label': `Event ${seq}`, onclose: () => sheet.remove(), onclick: ({ target }) => target === sheet && sheet.close() },
    h('div.stack',
      h('div.row', h('h2', `Event #${formatCount(seq)}`), h('button.button.quiet.square.push', { 'aria-label': 'Close', onclick: () => sheet.close() }, icon('close'))),
      body));
  document.body.append(sheet);
  sheet.showModal();
  signal.addEventListener('abort', () => sheet.close(), { once: true });
  load().catch(failure).then((content) => fill(body, content));
}

function verdictHead(title, text, { matches, degree, min_degree: cut, tests: all }, good) {
  const comparison = matches ? `reaches the cut of ${cut}` : `is below the cut of ${cut}`;
  const byDegree = degree === 0 ? ['It fails ', h('code', all.find(({ decisive }) => decisive)?.test.slice(0, 200)), '.'] : `Its degree is ${Number(degree.toPrecision(matches || cut - degree > 0.005 ? 2 : 6))}, which ${comparison}.`;
  return h('div.verdict', { class: good && 'good' }, degreeRing(degree, !matches), h('div', h('strong', title), h('p.muted', text ?? byDegree)));
}

function tests({ tests: found, min_degree: cut }) {
  // A topic that fits is no news.
  const all = found.filter(({ test, degree }) => degree === 0 || !test.startsWith('FROM '));
  return all.length > 0 && h('section.stack.tight', h('h3', 'Each test, and what it saw'), h('ol.tests', all.map((test) => {
    const missed = test.degree === 0 || test.degree < cut;
    const saw = (test.saw ?? []).map(({ name, value }) => h('span', name, value ? [' is ', h('b', rounded(value))] : ' is missing'));
    return h('li', { class: [test.decisive && 'decisive', missed && 'missed'].filter(Boolean).join(' '), style: { '--depth': test.depth ?? 0 } },
      h('code', highlight(test.test)),
      h('b', test.unknown ? '?' : formatDegree(test.degree)),
      h('span.meter', { style: { '--part': test.degree, '--cut': cut }, title: `The mark is the cut, ${cut}` }),
      h('span.saw.muted.small', saw, test.unknown && h('span', 'unknown, which counts as 0'), test.decisive && all.length > 1 && h('span.badge', { class: missed ? 'warning' : 'good' }, 'decided it')));
  })));
}

// A computed number has more digits than anyone wants to read.
const rounded = (value) => (/^-?\d+\.\d{8,}$/.test(value) ? String(Number(Number(value).toPrecision(6))) : value);

function pushOf({ kind, state, detail, error }) {
  const fate = { sent: 'sent', waiting: 'waiting to be sent', dead: 'given up', before_push: 'from before the channel was pushed' }[state] ?? state;
  return [`${kind}, ${fate}`, detail, error].filter(Boolean).join('; ');
}

const longestEvent = 20_000;

function eventSection({ topic, time, event }, more) {
  const text = JSON.stringify(event, null, 2);
  return h('section.stack.tight', h('h3', 'The event'), facts([['Topic', topic], ['Time', formatTime(time)], ...more]),
    h('pre.block', text.slice(0, longestEvent), text.length > longestEvent && '…'));
}
