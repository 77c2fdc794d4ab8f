// Reads the server's figures from an admin's signing in, so that the Monitor has a past to show when it is opened.

import { get, optional, send } from './api.js';
import { bucketsOf, parseMetrics, quantile, total, valuesOf } from './metrics.js';
import { poll } from './work.js';

const [interval, mostPoints] = [2000, 150];

/** A recorder has the history of points, the last status, and the error of the last reading. It fires "change". */
export function startRecorder(signal) {
  const recorder = Object.assign(new EventTarget(), { history: [] });
  const tell = (news) => Object.assign(recorder, news).dispatchEvent(new Event('change'));
  let last;
  poll(signal, interval, async () => {
    const [text, status, latency] = await Promise.all([
      send('GET', 'metrics', { parameters: { owner: '' }, signal }).then((response) => response.text()),
      optional(get('v1/status', { signal })),
      get('v1/latency', { signal }),
    ]);
    const reading = readingOf(parseMetrics(text), status);
    const waits = latency.notifications > 0 && { median: 1000 * latency.median_seconds, slow: 1000 * latency.p99_seconds };
    tell({ history: [...recorder.history, { ...pointOf(last, reading), ...waits }].slice(-mostPoints), status, error: undefined });
    last = reading;
  }, (error) => tell({ error }));
  return recorder;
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
      time: Date.now(), lastSeq: sum('log_last_seq'), subscriptions: sum('subscriptions'), channels: sum('channels'),
      functions: sum('functions'), streams: sum('http_streams'), lag: Math.max(0, ...partitions('lag_events', 'lag_events')),
    },
  };
}

function pointOf(before, after) {
  if (!before) return after.gauges;
  const seconds = (after.gauges.time - before.gauges.time) / 1000;
  // A counter that falls has started again, and its rate is not known.
  const rates = Object.entries(after.counters).filter(([key, count]) => count >= before.counters[key]).map(([key, count]) => [key, (count - before.counters[key]) / seconds]);
  return { ...after.gauges, ...Object.fromEntries(rates), publishSeconds: quantile(before.buckets, after.buckets, 0.5) };
}
