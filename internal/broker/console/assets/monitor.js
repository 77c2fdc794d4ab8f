// The page of the server's rates, queues and troubles. A subscriber sees only its own part.

import { get, optional, send } from './api.js';
import { createChart } from './chart.js';
import { fill, h, notice } from './dom.js';
import { formatBytes, formatCount, formatNumber, plural, sentence } from './format.js';
import { bucketsOf, parseMetrics, quantile, total, valuesOf } from './metrics.js';
import { busiestReport, deliveriesReport, nodesReport, sitesReport, usageReport } from './reports.js';
import { complaint, poll } from './work.js';

const [interval, mostPoints] = [2000, 150];

const charts = [
  { title: 'Events', key: 'events', unit: 'a second', note: (point) => `${formatCount(point.lastSeq)} so far, ${formatBytes(point.logBytes)} kept` },
  { title: 'Notifications', key: 'notifications', unit: 'a second', note: (point) => (point.events && point.notifications ? `${formatNumber(point.notifications / point.events)} for each event` : '') },
  {
    title: 'Time to store a publish', key: 'median', second: 'slow', unit: 'ms',
    note: ({ slow }) => (slow === undefined ? 'No publishes over HTTP just now' : `The median; 99% within ${formatNumber(slow)} ms`),
  },
  { title: 'Subscriptions', key: 'subscriptions', format: formatCount, note: (point) => `${plural(point.channels, 'channel')}, ${plural(point.streams, 'open stream')}` },
  { title: 'Waiting to be matched', key: 'lag', unit: 'events', format: formatCount, note: ({ refused }) => (refused ? `${formatNumber(refused)} publishes refused a second` : 'In the slowest partition') },
  { title: 'Function calls', key: 'calls', second: 'failures', unit: 'a second', note: ({ failures, functions }) => (failures ? `${formatNumber(failures)} fail a second` : plural(functions, 'function')) },
];

export async function monitorPage({ me, memory, signal }) {
  const isAdmin = me.role === 'admin';
  const trouble = h('div.stack.tight.remarks');
  const scope = h('span', isAdmin ? 'This server, while this page is open.' : 'Your part of this server. Its rates and queues are for admins.');
  const tiles = charts.map(createChart);
  const nodes = h('section.card.wide', { hidden: true });

  /** report keeps a card up to date with a route, and leaves it out if the server has no such route. */
  function report(route, parameters, render, style = '') {
    const card = h(`section.card${style}`, { hidden: true });
    const show = (content) => {
      card.hidden = !content;
      if (!card.querySelector(':focus-visible')) fill(card, content);
    };
    poll(signal, 5000, async () => {
      const answer = await optional(get(route, { parameters, signal }));
      show(answer && render(answer));
    }, (error) => {
      // An admin hears once, above the charts, that the server is away.
      if (error.status !== 0 || !isAdmin) show(complaint(error));
    });
    return card;
  }

  if (isAdmin) {
    const history = memory.history ??= [];
    let last;
    tiles.forEach((tile) => tile.show(history));
    poll(signal, interval, async () => {
      const [text, status] = await Promise.all([send('GET', 'metrics', { parameters: { owner: '' }, signal }).then((response) => response.text()), optional(get('v1/status', { signal }))]);
      const reading = readingOf(parseMetrics(text), status);
      history.push(pointOf(last, reading));
      history.splice(0, history.length - mostPoints);
      last = reading;
      tiles.forEach((tile) => tile.show(history));
      fill(trouble, status?.warnings?.map((warning) => notice('warning', sentence(warning))));
      if (status?.clustered) fill(scope, `A cluster of ${plural(status.nodes.length, 'node')}. Latency, streams and refusals are those of ${status.node}.`);
      fill(nodes, status && nodesReport(status)).hidden = !status;
    }, (error) => fill(trouble, notice('danger', `${sentence(error.message)}. These figures are old; trying again.`)));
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

/** readingOf takes a cluster's sums from its status, since the metrics are of one node. */
function readingOf(metrics, status) {
  const sum = (name) => total(valuesOf(metrics, `hark_${name}`));
  const partitions = (key, name) => (status?.clustered ? status.partitions.map((partition) => partition[key] ?? 0) : valuesOf(metrics, `hark_partition_${name}`));
  return {
    buckets: bucketsOf(metrics, 'publish'),
    counters: {
      events: sum('log_last_seq'),
      notifications: total(partitions('notifications', 'notifications_total')),
      calls: total(partitions('function_calls', 'function_calls_total')),
      failures: sum('partition_function_failures_total'),
      refused: sum('publishes_busy_total') + sum('publishes_full_total'),
    },
    gauges: {
      time: Date.now(), lastSeq: sum('log_last_seq'), logBytes: sum('log_bytes'), subscriptions: sum('subscriptions'), channels: sum('channels'),
      functions: sum('functions'), streams: sum('http_streams'), lag: Math.max(0, ...partitions('lag_events', 'lag_events')),
    },
  };
}

function pointOf(before, after) {
  if (!before) return after.gauges;
  const seconds = (after.gauges.time - before.gauges.time) / 1000;
  // A counter that falls has started again, and its rate is not known.
  const rates = Object.entries(after.counters).filter(([key, count]) => count >= before.counters[key]).map(([key, count]) => [key, (count - before.counters[key]) / seconds]);
  const [median, slow] = [0.5, 0.99].map((part) => quantile(before.buckets, after.buckets, part)).map((latency) => latency && 1000 * latency);
  return { ...after.gauges, ...Object.fromEntries(rates), median, slow };
}
