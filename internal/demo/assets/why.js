// Says in plain words why a listing matches or does not, from the server's explanation.

import { get, post } from '../console/api.js';
import { degreeRing, empty, fill, h } from '../console/dom.js';
import { formatDegree, plural } from '../console/format.js';
import { complaint, latestOnly } from '../console/work.js';
import { standing } from './listings.js';
import { queryOf, searchID, wishOf } from './search.js';
import { area, length, money, textOr, titleOf } from './words.js';

function graded(degree, word) {
  const hedge = [[0.85, ''], [0.5, 'fairly '], [Number.MIN_VALUE, 'not very ']].find(([least]) => degree >= least)?.[1] ?? 'not ';
  return hedge + word;
}

// Each part of the form's query has a name, a way to know its test, and a sentence for the value that the test saw.
const parts = [
  {
    name: 'Place', fits: /^distance/,
    say: (metres, { degree, wish, town }) => `${length(metres)} from ${town.districtAt(wish.place)?.name ?? 'your pin'} is ${graded(degree, 'near')}`,
  },
  {
    name: 'Size', fits: /^size/,
    say(size, { degree, wish }) {
      if (size === wish.size) return `${area(size)} is just what you asked for`;
      const how = degree >= 0.5 ? 'about' : `${degree ? 'rather' : 'much'} ${size < wish.size ? 'less' : 'more'} than`;
      return `${area(size)} is ${how} ${area(wish.size)}`;
    },
  },
  {
    name: 'Rent', fits: /^rent/,
    say: (rent, { degree, wish }) => `${money(rent)} is ${degree ? 'within' : `${money(rent - wish.rent)} over`} your ${money(wish.rent)}`,
  },
  {
    name: 'Grocery', fits: /^grocery/,
    say: (metres, { degree, event }) => `${length(metres)} to ${textOr(event.grocery?.name, 'a grocery')} is ${graded(degree, 'close')}`,
  },
];

function describe(test, context) {
  // A query from the console has no wish to speak of.
  const part = context.wish && parts.find(({ fits }) => fits.test(test.test));
  if (!part) return { ...test, name: 'Test', text: test.test };
  const value = parseFloat(test.saw?.find(({ name }) => part.fits.test(name))?.value.replace(/^"/, ''));
  return { ...test, name: part.name, text: test.unknown || Number.isNaN(value) ? 'The listing does not say' : part.say(value, { ...context, degree: test.degree }) };
}

function conclusion({ matches, degree, min_degree: cut }, tests) {
  const weakest = tests.find(({ decisive }) => decisive)?.name.toLowerCase();
  if (degree === 1) return [h('strong', 'A perfect match.'), ' Every part fits fully.'];
  if (degree === 0) return [h('strong', 'No match.'), ` Every part has to fit somewhat, and the ${weakest} does not.`];
  const rule = ` A listing is as good as its weakest part, here the ${weakest}: ${formatDegree(degree)}`;
  return matches ? [h('strong', 'A match.'), `${rule}, and ${cut} is enough.`] : [h('strong', 'A near miss.'), `${rule}, and it takes ${cut}.`];
}

export function createWhy(page) {
  const body = h('div.stack.tight', empty('search', 'Pick a listing', 'Click a dot on the map to see how it fits.'));
  // Only what the visitor asks for is read out.
  const announcement = h('p.unseen', { role: 'status' });

  async function explanationOf({ seq, delivered }, signal) {
    if (!delivered) return { explanation: await post('v1/explain', { query: queryOf(page.wish), seq }, { signal }), wish: page.wish };
    const { explanation, subscription } = await get(`v1/subscriptions/${searchID}/why`, { parameters: { seq }, signal });
    return { explanation, wish: wishOf(subscription.query ?? '') };
  }

  const explain = latestOnly(page.signal, async (signal) => {
    const { picked, town } = page;
    const [{ explanation, wish }, everyone] = await Promise.all([
      explanationOf(picked, signal), post('v1/match', { seq: picked.seq }, { parameters: { limit: 1 }, signal })]);
    const tests = explanation.tests.filter(({ test }) => test !== 'FROM listings').map((test) => describe(test, { wish, town, event: picked.event }));
    const verdict = h('p.verdict', conclusion(explanation, tests));
    fill(body,
      h('div.subject', degreeRing(explanation.degree, !explanation.matches),
        h('div', h('h3.clip', titleOf(picked)), h('p.muted.small', picked.delivered ? 'As judged when it was sent to you' : 'As judged by the form now'))),
      verdict,
      h('ul.parts', tests.map(({ name, text, degree, decisive }) => h(`li.${standing(degree, explanation.min_degree)}`, { class: decisive && degree < 1 && 'weakest' },
        h('span.muted', name), h('span.said', text),
        h('span.bar', { style: { '--degree': degree, '--cut': explanation.min_degree } }), h('span.figure', formatDegree(degree))))),
      h('p.muted.small', `Across town, it fits ${plural(everyone.count, 'saved search', 'saved searches')}.`));
    if (picked.byHand) fill(announcement, `${titleOf(picked)}. ${verdict.textContent}`);
  }, (error) => fill(body, complaint(error)));

  const examples = (kind) => page.listings.filter(({ degree }) => standing(degree, page.vocabulary.cut) === kind);
  const buttons = Object.entries({ match: 'A match', almost: 'A near miss', miss: 'A miss' }).map(([kind, label]) => h('button.button.small', {
    'data-kind': kind,
    onclick() {
      const all = examples(kind);
      page.change('picked', { ...all.at(Math.max(all.findIndex(({ seq }) => seq === page.picked?.seq), 0) - 1), byHand: true });
    },
  }, label));

  page.on(['picked'], () => explain());
  page.on(['wish', 'vocabulary', 'saved'], () => {
    if (!page.picked) return;
    // What a change does to a listing is of more use than what was once decided.
    page.picked = { ...page.picked, delivered: false };
    explain(30);
  });
  page.on(['listings'], () => {
    buttons.forEach((button) => { button.disabled = !examples(button.dataset.kind).length; });
    const example = !page.picked && examples('match').findLast(({ degree }) => degree < 0.9);
    if (example) page.change('picked', example);
  });

  return h('section.card.why', { 'aria-labelledby': 'why-title' },
    h('header', h('span.step', '3'), h('h2', { id: 'why-title' }, 'See why'), h('span.muted.small.push', 'Click any dot or match')),
    body, h('div.row.examples', h('span.muted.small', 'Show'), buttons), announcement);
}
