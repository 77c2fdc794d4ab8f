// Shows what "close" means, and changes it for every search on the server.

import { get, put, root } from '../console/api.js';
import { field, fill, h, set, svg } from '../console/dom.js';
import { linkTo } from '../console/place.js';
import { degreeAt, parseShape } from '../console/shapes.js';
import { complaint, latestOnly } from '../console/work.js';
import { length } from './words.js';

/** readVocabulary returns the default cut, and the shapes of the page's terms. */
export async function readVocabulary() {
  const [settings, close, near] = await Promise.all(['v1/settings', 'v1/terms/close', 'v1/terms/near'].map((route) => get(route)));
  return { cut: settings.min_degree, close: close.shape, near: near.shape };
}

/** profileOf gives a term's degree at every 10 metres. The console may have given it any shape. */
function profileOf(source, farthest) {
  const shape = parseShape(source);
  if (!shape || shape.kind === 'table') return [];
  return Array.from({ length: farthest / 10 + 1 }, (_, i) => ({ metres: 10 * i, degree: degreeAt(shape, 10 * i) }));
}

/** reachOf is the farthest that a term still passes the cut. */
export function reachOf(vocabulary, term) {
  return profileOf(vocabulary[term], 7000).findLast(({ degree }) => degree > 0 && degree >= vocabulary.cut)?.metres ?? 0;
}

const farthest = 1500;
const [left, right, top, bottom] = [22, 276, 6, 58];
const xOf = (metres) => left + (right - left) * metres / farthest;
const yOf = (degree) => bottom - (bottom - top) * degree;

function drawCurve({ close, cut }) {
  const line = profileOf(close, farthest).map(({ metres, degree }) => `${xOf(metres).toFixed(1)},${yOf(degree).toFixed(1)}`).join(' ');
  return [
    svg('polygon', { points: `${left},${bottom} ${line} ${right},${bottom}` }),
    svg('path.axis', { d: `M${left} ${bottom}H${right}` }),
    svg('path.cut', { d: `M${left} ${yOf(cut)}H${right}` }),
    svg('polyline', { points: line }),
    svg('text.end', { x: right, y: yOf(cut) - 4 }, 'enough to match'),
    [0, 1].map((degree) => svg('text.end', { x: left - 7, y: yOf(degree) + 4 }, String(degree))),
    [500, 1000].map((metres) => svg('text', { x: xOf(metres), y: bottom + 14 }, length(metres))),
  ];
}

export function createTuner(page) {
  const curve = svg('svg.curve', { viewBox: '0 0 280 76', role: 'img', 'aria-label': 'The degree of close, by distance' });
  const [shown, definition, problem] = [h('strong', { 'aria-hidden': 'true' }), h('code.term'), h('div', { hidden: true })];
  // While the slider's shape is on its way, the server's is out of date.
  let wanted;
  const apply = latestOnly(page.signal, async (signal) => {
    const { shape } = await put('v1/terms/close', { shape: wanted }, { signal });
    [wanted, problem.hidden] = [undefined, true];
    page.change('vocabulary', { ...page.vocabulary, close: shape });
  }, (error) => {
    wanted = undefined;
    set(fill(problem, complaint(error)), { hidden: false });
    show();
  });
  const slider = h('input', {
    type: 'range', name: 'close', min: 100, max: 1000, step: 20,
    oninput() {
      wanted = `falling(${slider.value / 2}m, ${slider.value * 1.5}m)`;
      show();
      apply(150);
    },
  });

  function show() {
    const vocabulary = { ...page.vocabulary, close: wanted ?? page.vocabulary.close };
    if (!wanted) slider.value = reachOf({ ...vocabulary, cut: 0.5 }, 'close');
    slider.ariaValueText = fill(shown, length(reachOf(vocabulary, 'close'))).textContent;
    fill(curve, drawCurve(vocabulary));
    fill(definition, h('span.term-token', 'close'), ` = ${vocabulary.close}`);
  }
  page.on(['vocabulary'], show);
  show();

  return h('section.card.tuner', { 'aria-labelledby': 'tuner-title' },
    h('header', h('span.step', '4'), h('h2', { id: 'tuner-title' }, 'Change what “close” means')),
    h('div.sides',
      h('div.stack.tight', field(['Close enough, up to', shown], slider), problem,
        h('p.muted.small', 'Every search that says “close” follows at once. ', h('a', { href: new URL(linkTo('tune', 'close'), root) }, 'Reshape it in the console'))),
      h('div.stack.tight', curve, definition)));
}
