// The page for reshaping a term and moving the default cut, with the effect shown before it is applied.

import { get, optional, path, put } from './api.js';
import { createCurve } from './curve.js';
import { empty, field, fill, h, icon, notice } from './dom.js';
import { createEffect } from './effect.js';
import { loadGlossary } from './glossary.js';
import { linkTo, redirect } from './place.js';
import { addPoint, parseShape, shapeKinds, spellShape, swapKind } from './shapes.js';
import { everyEvent, namesIn, searchText, subjectOf } from './syntax.js';
import { complaint, submitting } from './work.js';

const mayApply = (me) => me.role === 'admin';

export async function tunePage(context) {
  const { id, parameters, me, memory, signal } = context;
  if (parameters.has('new') && mayApply(me)) return newTermPage(context.picker);
  if (!id) {
    const subscription = memory.subscription && await optional(get(path`v1/subscriptions/${memory.subscription}`, { signal }));
    const name = namesIn(subscription?.query ?? '', 'term')[0] ?? (await get('v1/terms', { parameters: { limit: 1 }, signal })).items[0]?.name;
    if (name) return redirect(linkTo('tune', name));
  }
  const [term, settings, example, glossary] = await Promise.all([
    id ? get(path`v1/terms/${id}`, { signal }) : undefined,
    get('v1/settings', { signal }),
    findExample(id, parameters.get('subscription') ?? memory.subscription, signal),
    loadGlossary(signal),
  ]);
  return tuner(context, term, settings.min_degree, example, glossary);
}

/**
 * findExample returns the subscription last seen, if that uses the term. Otherwise it takes the term's test from one of
 * the first few hundred, since a whole search picked by chance may match too little to show anything.
 */
async function findExample(term, preferred, signal) {
  const fits = (subscription) => subscription?.query && (term ? subscription.query.includes(term) && namesIn(subscription.query, 'term').includes(term) : subscription.query.includes('~='));
  const seen = preferred && await optional(get(path`v1/subscriptions/${preferred}`, { signal }));
  if (fits(seen)) return seen;
  const found = (await get('v1/subscriptions', { parameters: { limit: 500 }, signal })).items.find(fits);
  // Inside ANY, a path means something else.
  const subject = found && term && !/\bANY\b/i.test(found.query) && subjectOf(found.query, term);
  return subject ? { query: `${everyEvent(found.query, found.topics).replace(/'([\w.*>#-]+)'/g, '$1')} WHERE ${subject} IS ${term}` } : found;
}

function tuner({ me, picker, signal }, term, savedCut, example, glossary) {
  let [savedText, text, cut, values] = [term?.shape, term?.shape, savedCut, []];
  const outcome = h('div', { role: 'status' });
  const graph = h('div', h('p.muted', 'Only a shape of plain numbers can be drawn. Edit this one as text.'));
  const caption = h('span.clip');
  const curve = createCurve({ onShape: (shape) => change(spellShape(shape), cut), onCut: (next) => change(text, next) });
  const source = h('input.input.mono', { name: 'shape', required: true, spellcheck: 'false', autocomplete: 'off', autocapitalize: 'off', oninput: () => change(source.value, cut) });
  const slider = h('input', { type: 'range', name: 'cut', min: 0, max: 1, step: 0.01, 'aria-label': 'Default cut', oninput: () => change(text, slider.valueAsNumber) });
  const cutText = h('b');
  const reshape = (edit) => () => change(spellShape(edit(parseShape(text))), cut);
  const kinds = shapeKinds.filter((kind) => kind !== 'table').map((kind) => h('button', { onclick: reshape((shape) => swapKind(shape, kind)) }, kind));
  const segments = h('div.segments', { role: 'group', 'aria-label': 'Shape' }, kinds);
  const more = h('button.button.small.quiet', { title: 'Double-click a point, or press Delete, to remove it', onclick: reshape(addPoint) }, icon('plus'), 'Point');
  const tools = h('div.row', { hidden: true }, segments, more);
  const legend = h('p.legend.muted.small', { hidden: true }, h('span.swatch'), caption);
  const reset = h('button.button.quiet', { onclick: () => change(savedText, savedCut) }, 'Reset');
  const apply = h('button.button.primary', 'Apply to all');
  const effect = createEffect({
    term, query: example ? searchText(example) : '', topics: example?.topics ?? me.topics, words: glossary.words, signal,
    origin: example?.id && h('a', { href: linkTo('feed', example.id) }, example.id),
    onValues(sorted, subject) {
      values = sorted;
      fill(caption, 'The bars are recent values of ', h('code', subject));
      show();
    },
  });
  const table = createTable((shape) => change(spellShape(shape), cut));

  function change(nextText, nextCut) {
    if (nextText === text && nextCut === cut) return;
    [text, cut] = [nextText, nextCut];
    fill(outcome);
    show();
    effect.tryOut({ ...(text !== savedText && { terms: [{ name: term.name, shape: text }] }), ...(cut !== savedCut && { min_degree: cut }) });
  }

  function show() {
    slider.value = cut;
    fill(cutText, cut.toFixed(2));
    reset.disabled = text === savedText && cut === savedCut;
    apply.disabled = reset.disabled || !mayApply(me);
    if (!term) return;
    if (source.value !== text) source.value = text;
    const [shape, saved] = [text, savedText].map(parseShape);
    // While a shape is half typed, the last good graph stays.
    graph.inert = tools.inert = !shape;
    if (!shape) return;
    tools.hidden = shape.kind === 'table';
    more.hidden = shape.kind !== 'curve';
    legend.hidden = tools.hidden || !values.length;
    kinds.forEach((button) => { button.ariaPressed = String(button.textContent === shape.kind); });
    const editor = shape.kind === 'table' ? table : curve;
    if (graph.firstChild !== editor.element) fill(graph, editor.element);
    editor.show({ shape, saved: text !== savedText && saved?.kind !== 'table' ? saved : undefined, cut, values });
  }

  apply.addEventListener('click', submitting(async () => {
    const [shape, degree] = [text, cut];
    if (shape !== savedText) savedText = (await put(path`v1/terms/${term.name}`, { shape })).shape;
    if (degree !== savedCut) savedCut = (await put('v1/settings', { min_degree: degree })).min_degree;
    fill(outcome, notice('good', 'Applied. Every subscription follows from the next event on.'));
    picker.reload();
    effect.startOver();
    show();
  }, (error) => fill(outcome, complaint(error))));

  show();
  // This is no form, so that Enter in a field cannot change every subscription.
  return h('div.stack',
    h('div.heading',
      h('div', h('h1', term ? `What “${term.name}” means` : 'The default cut'),
        h('p.muted', 'Try a change on recent events. Nothing happens until it is applied.')),
      h('div.row', reset, apply)),
    !mayApply(me) && h('p.notice.muted', 'Only an admin can apply a change, as all owners share the terms and the cut.'),
    outcome,
    h('div.bench',
      h('section.card.stack.tuner',
        term
          ? [tools, graph, legend, effect.gist]
          : empty('curve', 'No terms yet', 'A term gives a word such as “close” a curve that you can drag.',
            mayApply(me) && h('a.button', { href: linkTo('tune', '', { new: '' }) }, 'Define a term')),
        h('div.pair.uneven', term && field('Shape', source), field('Default cut', h('span.slider', slider, cutText), 'The least degree that matches.'))),
      effect.element,
      effect.searchCard));
}

/** createTable is createCurve for a table, whose texts have no order. */
function createTable(onShape) {
  let shape;
  const element = h('div.degrees');
  function rowOf({ text }, index) {
    const oninput = ({ target }) => onShape({ ...shape, points: shape.points.with(index, { text, y: target.valueAsNumber }) });
    return h('label.slider', h('span.clip', text), h('input', { type: 'range', min: 0, max: 1, step: 0.01, oninput }), h('b'));
  }
  const textsOf = (table) => JSON.stringify(table?.points.map(({ text }) => text));
  return {
    element,
    show({ shape: next, cut }) {
      if (textsOf(next) !== textsOf(shape)) fill(element, next.points.map(rowOf));
      shape = next;
      shape.points.forEach(({ y }, i) => {
        const [, input, figure] = element.children[i].children;
        input.value = y;
        input.classList.toggle('missed', y === 0 || y < cut);
        fill(figure, y.toFixed(2));
      });
    },
  };
}

function newTermPage(picker) {
  const name = h('input.input', { name: 'name', required: true, placeholder: 'close', autocomplete: 'off', autocapitalize: 'off' });
  const shape = h('input.input.mono', { name: 'shape', required: true, value: 'falling(1km, 5km)', spellcheck: 'false', autocapitalize: 'off' });
  const outcome = h('div');
  const onsubmit = submitting(async () => {
    const route = path`v1/terms/${name.value.trim()}`;
    if (await optional(get(route))) throw new Error(`there is already a term named ${name.value}`);
    const term = await put(route, { shape: shape.value });
    picker.reload();
    location.hash = linkTo('tune', term.name);
  }, (error) => fill(outcome, complaint(error)));
  return h('form.stack', { onsubmit },
    h('div.heading', h('div', h('h1', 'New term'), h('p.muted', 'Give a vague word a meaning, for searches such as ', h('code', 'downtown IS close'), '.'))),
    h('section.card.stack', h('div.pair', field('Word', name), field('Shape', shape, 'A rough one will do: you can drag it next.')), outcome, h('div.row', h('button.button.primary', 'Define'))));
}
