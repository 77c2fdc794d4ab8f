// A tile with a figure and its last few minutes.

import { fill, h, set, svg } from './dom.js';
import { formatCompact, formatNumber, formatTime } from './format.js';
import { roundStep } from './shapes.js';

/** A longer wait between two points, as while the tab was hidden, breaks the line. */
const longestGap = 10_000;

/** createChart draws the key of each point, and more faintly a second key if it has one. Note words a point's other figures. */
export function createChart({ title, key, second, unit, note, format = formatNumber }) {
  let [points, pointed, place] = [[], undefined, undefined];
  const figure = h('strong.figure');
  const remark = h('span.muted.small.clip');
  const drawing = svg('svg', { viewBox: '0 0 100 100', preserveAspectRatio: 'none', role: 'img' });
  const [top, since] = [h('span.ceiling'), h('span')];
  const cursor = h('span.cursor', { hidden: true });
  const plot = h('div.trend', {
    onpointermove({ clientX }) {
      const { x, width } = plot.getBoundingClientRect();
      pointed = (clientX - x) / width;
      showFigure();
    },
    onpointerleave() {
      pointed = undefined;
      showFigure();
    },
  }, drawing, top, cursor);

  function showFigure() {
    const distance = (point) => Math.abs(place(point) - pointed);
    const point = pointed === undefined ? points.at(-1) : points.toSorted((a, b) => distance(a) - distance(b))[0];
    cursor.hidden = pointed === undefined || !point;
    if (!cursor.hidden) set(cursor, { style: { '--x': place(point) } });
    fill(figure, point?.[key] === undefined ? h('span.muted', '–') : [format(point[key]), unit && h('small', unit)]);
    fill(remark, [!cursor.hidden && formatTime(point.time), point && note?.(point)].filter(Boolean).join(' · '));
  }

  function show(history) {
    points = history;
    const end = points.at(-1)?.time ?? 0;
    const span = Math.max(30_000, end - (points[0]?.time ?? end));
    place = ({ time }) => 1 - (end - time) / span;
    const most = Math.max(0, ...points.flatMap((point) => [point[key] ?? 0, point[second] ?? 0]));
    const step = most ? roundStep(most / 2) : 1;
    const ceiling = step * (Math.floor(most / step) + 1);
    const lines = (name) => runsOf(points, name).map((run) => run.map((point) => [100 * place(point), 100 - 100 * point[name] / ceiling]));
    // The last step of no length gives a lone point its dot.
    const trace = (run) => `M${run.join('L')}h0`;
    fill(drawing,
      second && lines(second).map((run) => svg('path.line.second', { d: trace(run) })),
      lines(key).map((run) => [svg('path.area', { d: `${trace(run)}V100H${run[0][0]}Z` }), svg('path.line', { d: trace(run) })]));
    drawing.ariaLabel = `${title}: at most ${format(most)} in the last ${Math.round(span / 1000)} seconds`;
    fill(top, formatCompact(ceiling));
    fill(since, span < 90_000 ? `${Math.round(span / 1000)} s ago` : `${Math.round(span / 60_000)} min ago`);
    showFigure();
  }

  return { show, element: h('section.card.chart', { 'data-key': key }, h('h3', title), figure, remark, plot, h('div.axis', { 'aria-hidden': 'true' }, since, h('span', 'now'))) };
}

function runsOf(points, key) {
  const runs = [];
  points.forEach((point, i) => {
    if (point[key] === undefined) return;
    if (points[i - 1]?.[key] === undefined || point.time - points[i - 1].time > longestGap) runs.push([]);
    runs.at(-1).push(point);
  });
  return runs;
}
