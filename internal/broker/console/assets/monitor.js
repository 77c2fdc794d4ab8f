// The page of the server's rates, queues and troubles. A subscriber sees only its own part.

import { get, optional } from './api.js';
import { createChart } from './chart.js';
import { fill, h, notice } from './dom.js';
import { formatCount, formatNumber, plural, sentence } from './format.js';
import { busiestReport, deliveriesReport, nodesReport, sitesReport, usageReport } from './reports.js';
import { complaint, poll } from './work.js';

const charts = [
  { title: 'Events', key: 'events', unit: 'a second', note: ({ lastSeq, publishSeconds }) => `${formatCount(lastSeq)} so far${publishSeconds ? `; a publish takes ${formatNumber(1000 * publishSeconds)} ms` : ''}` },
  { title: 'Notifications', key: 'notifications', unit: 'a second', note: (point) => (point.events && point.notifications ? `${formatNumber(point.notifications / point.events)} for each event` : '') },
  {
    title: 'From event to notification', key: 'median', second: 'slow', unit: 'ms',
    note: ({ slow }) => (slow === undefined ? 'No notifications just now' : `The median; 99% within ${formatNumber(slow)} ms`),
  },
  { title: 'Subscriptions', key: 'subscriptions', format: formatCount, note: (point) => `${plural(point.channels, 'channel')}, ${plural(point.streams, 'open stream')}` },
  { title: 'Waiting to be matched', key: 'lag', format: formatCount, note: ({ refused }) => (refused ? `${formatNumber(refused)} publishes refused a second` : 'Events, in the slowest partition') },
  { title: 'Function calls', key: 'calls', second: 'failures', unit: 'a second', note: ({ failures, functions }) => (failures ? `${formatNumber(failures)} fail a second` : plural(functions, 'function')) },
];

export async function monitorPage({ me, recorder, signal }) {
  const isAdmin = me.role === 'admin';
  const trouble = h('div.stack.tight.remarks');
  const scope = h('span', isAdmin ? 'The charts start when the console is opened, and keep five minutes.' : 'Your part of this server. Its rates and queues are for admins.');
  const tiles = charts.map(createChart);
  const nodes = h('section.card.wide', { hidden: true });

  /** report keeps a card up to date with a route, and leaves it out if the server has no such route. */
  function report(route, parameters, render, style = '') {
    const card = h(`section.card${style}`, { hidden: true });
    poll(signal, 5000, async () => {
      const answer = await optional(get(route, { parameters, signal }));
      refill(card, answer && render(answer));
    }, (error) => {
      // An admin hears once, above the charts, that the server is away.
      if (error.status !== 0 || !isAdmin) refill(card, [card.querySelector('header'), complaint(error)]);
    });
    return card;
  }

  function showRecording() {
    const { history, status, error } = recorder;
    tiles.forEach((tile) => tile.show(history));
    const problems = error ? [`${sentence(error.message)}. These figures are old; trying again.`] : status?.warnings?.map(sentence) ?? [];
    // A screen reader would repeat an alert that is made anew.
    if (trouble.textContent !== problems.join('')) fill(trouble, problems.map((text) => notice(error ? 'danger' : 'warning', text)));
    if (status?.clustered) fill(scope, `A cluster of ${plural(status.nodes.length, 'node')}. Publish times, streams, refusals and failures are those of ${status.node}.`);
    refill(nodes, status && nodesReport(status));
  }

  if (isAdmin) {
    showRecording();
    recorder.addEventListener('change', showRecording, { signal });
  }

  return h('div.stack',
    h('div.heading', h('div', h('h1', 'Monitor'), h('p.muted', scope))),
    trouble,
    isAdmin && h('div.tiles', tiles.map(({ element }) => element)),
    h('div.reports',
      report('v1/busiest', { limit: 8 }, busiestReport),
      !isAdmin && report('v1/me', {}, usageReport),
      report('v1/deliveries', {}, deliveriesReport),
      isAdmin && [nodes, report('v1/sites', {}, sitesReport, '.wide')]));
}

/** refill leaves a card alone while the keyboard is in it, and keeps how far its tables are scrolled. */
function refill(card, content) {
  card.hidden = !content;
  if (card.querySelector(':focus-visible')) return;
  const scrolled = [...card.querySelectorAll('.scroller')].map(({ scrollLeft }) => scrollLeft);
  fill(card, content).querySelectorAll('.scroller').forEach((scroller, i) => { scroller.scrollLeft = scrolled[i] ?? 0; });
}
