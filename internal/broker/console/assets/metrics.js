// Reads Prometheus's text format, and turns two readings into rates.

/** parseMetrics returns, for each name, its series with their labels and values. */
export function parseMetrics(text) {
  const metrics = new Map();
  for (const [, name, labels = '', value] of text.matchAll(/^(\w+)(?:\{(.*)\})? (\S+)$/gm)) {
    if (!metrics.has(name)) metrics.set(name, []);
    metrics.get(name).push({ ...Object.fromEntries([...labels.matchAll(/(\w+)="([^"]*)"/g)].map((pair) => pair.slice(1))), value: Number(value) });
  }
  return metrics;
}

export const valuesOf = (metrics, name) => (metrics.get(name) ?? []).map(({ value }) => value);
export const total = (values) => values.reduce((sum, value) => sum + value, 0);

/** bucketsOf returns a route's histogram of seconds, as pairs of a bound and the count up to it. */
export function bucketsOf(metrics, route) {
  return (metrics.get('hark_http_request_duration_seconds_bucket') ?? []).filter((series) => series.route === route)
    .map(({ le, value }) => [le === '+Inf' ? Infinity : Number(le), value]);
}

/** quantile estimates from what a histogram gained between two readings, and is undefined if that is nothing. */
export function quantile(before, after, part) {
  const gained = after.map(([bound, count], i) => [bound, count - (before[i]?.[1] ?? 0)]);
  const rank = part * gained.at(-1)?.[1];
  if (!(rank > 0)) return undefined;
  const index = gained.findIndex(([, count]) => count >= rank);
  const [[low, below], [high, upTo]] = [gained[index - 1] ?? [0, 0], gained[index]];
  return high === Infinity ? low : low + (high - low) * (rank - below) / (upTo - below);
}
