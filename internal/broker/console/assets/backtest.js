// Tries the editor's search on the stored events, as it is typed.

import { post, root } from './api.js';
import { empty, fill, h } from './dom.js';
import { eventRow, rankBadges } from './events.js';
import { formatCount, formatNumber, formatSpan, plural } from './format.js';
import { namesIn, searchOf } from './syntax.js';
import { askWhatIf } from './why.js';
import { failure, latestOnly, warningsOf } from './work.js';

// Enough for a fair rate, and few enough to answer between two keys.
const [events, samples] = [50_000, 6];
const [day, mostDays] = [86_400_000, 60];

export function createBacktest(editor, { hasEvents, signal }) {
  const body = h('div.stack');
  const element = h('section.card.backtest', h('header', h('h2', 'What it would have found')), body);
  const settle = (content, state) => {
    if (content) fill(body, content);
    element.dataset.state = state;
  };
  const waiting = () => (hasEvents ? empty('search', 'Start typing', 'Your search is tried on the stored events as you write it. Nothing is saved or sent.') : noEvents());

  const run = latestOnly(signal, async (own) => {
    const text = editor.value;
    const result = text.trim() && await post('v1/backtest', { ...searchOf(text), events, samples }, { signal: own });
    editor.showMistake();
    settle(result ? report(result, text, signal) : waiting(), 'done');
  }, (error) => {
    const ofQuery = error.status === 400 || error.status === 403;
    editor.showMistake(ofQuery ? error : undefined);
    // The last result stays, dimmed, while the query is half written.
    if (ofQuery) settle(undefined, 'stale');
    else settle(failure(error, () => run()), 'done');
  });

  fill(body, waiting());
  return {
    element,
    update(delay) {
      element.dataset.state = 'running';
      run(delay);
    },
  };
}

function noEvents() {
  return empty('pulse', 'No events yet', 'You can subscribe all the same. Once events come, searches are tried on them here. To publish one:',
    h('pre.block', `curl ${new URL('v1/topics/listings/events', root)} \\\n  -d '{"rent": 950, "size": 69}'`));
}

/** rateOf says a rate by the unit in which it is a small number. */
function rateOf(perDay) {
  const [unit, days] = [['a second', 1 / 86400], ['a minute', 1 / 1440], ['an hour', 1 / 24]].find(([, length]) => perDay * length >= 3)
    ?? [['a day', 1], ['a week', 7]].find(([, length]) => perDay * length >= 1) ?? ['a month', 30];
  const rate = perDay * days;
  return rate < 1 ? 'Less than one a month' : `About ${formatCount(Number(rate.toPrecision(2)))} ${unit}`;
}

function report(result, text, signal) {
  if (!result.events) return [warningsOf(result), empty('search', 'No events to try it on', 'None is stored on its topics. You can subscribe all the same.')];
  const seconds = (new Date(result.last) - new Date(result.first)) / 1000;
  // Events that came in one burst say nothing of a rate.
  const timed = seconds >= 10;
  const headline = !result.notifications ? 'Nothing' : timed ? rateOf(result.per_day) : plural(result.notifications, 'notification');
  const share = `${formatCount(result.notifications)} of ${result.partial ? 'the last ' : ''}${plural(result.events, 'event')}`;
  const named = namesIn(text, 'name');
  return [
    h('div.estimate',
      h('div', { role: 'status' }, h('strong.figure', headline),
        h('p.muted', share, result.notifications > 0 && ` (${formatNumber(Number((100 * result.notifications / result.events).toPrecision(2)))}%)`, timed && `, over ${formatSpan(seconds)}`)),
      dayBars(result)),
    warningsOf(result),
    result.samples.length
      ? h('ul.events', result.samples.reverse().map((sample) => eventRow(sample, { named, badges: rankBadges(sample), onWhy: () => askWhatIf(searchOf(text), sample, signal) })))
      : h('p.muted', 'Loosen a test, or let near misses in: ', h('code', 'x ~= 75 +- 15'), ' in place of an exact limit, or a lower ', h('code', 'MIN DEGREE'), '.'),
  ];
}

function dayBars({ days, first, last }) {
  const [start, end] = [first, last].map((time) => Math.floor(new Date(time) / day));
  if (!days.length || end - start < 3) return null;
  const counts = new Map(days.map((item) => [item.day, item.notifications]));
  const length = Math.min(end - start + 1, mostDays);
  const dates = Array.from({ length }, (_, i) => new Date((end - length + 1 + i) * day).toISOString().slice(0, 10));
  const most = Math.max(1, ...dates.map((date) => counts.get(date) ?? 0));
  return h('div.days', { role: 'img', 'aria-label': `Notifications on each of the last ${length} days, at most ${most}` },
    dates.map((date) => h('span', { title: `${date}: ${counts.get(date) ?? 0}`, style: { '--part': (counts.get(date) ?? 0) / most } })));
}
