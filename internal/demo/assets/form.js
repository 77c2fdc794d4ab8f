// The form, and the query that it writes.

import { field, fill, h, icon, set } from '../console/dom.js';
import { highlight } from '../console/syntax.js';
import { complaint, submitting } from '../console/work.js';
import { area, money } from './words.js';
import { forget, queryOf, save, wishOf } from './search.js';

const ownAddress = 'you@harkford.example';

export function createForm(page) {
  const { town } = page;
  page.wish = (page.saved && wishOf(page.saved.query)) || { place: town.districts[0], size: 60, rent: 1400, grocery: true };
  const wishing = (read) => ({ target }) => page.change('wish', { ...page.wish, ...read(target) });

  const pin = h('option', { value: 'pin', disabled: true }, 'Near your pin');
  const where = h('select.input', { name: 'where', oninput: wishing(({ value }) => ({ place: town.districts[value] })) },
    town.districts.map(({ name }, i) => h('option', { value: i }, `Near ${name}`)), h('option', { value: 'anywhere' }, 'Anywhere in town'), pin);
  const slider = (name, label, limits, spell) => {
    const input = h('input', { type: 'range', name, ...limits, oninput: wishing(({ value }) => ({ [name]: Number(value) })) });
    const shown = h('strong', { 'aria-hidden': 'true' });
    const update = () => {
      input.value = page.wish[name];
      input.ariaValueText = fill(shown, spell(page.wish[name])).textContent;
    };
    return { element: field([label, shown], input), update };
  };
  const sliders = [
    slider('size', 'About what size', { min: 20, max: 140, step: 5 }, area),
    slider('rent', 'At most what rent', { min: 400, max: 3000, step: 50 }, money),
  ];
  const grocery = h('input', { type: 'checkbox', name: 'grocery', oninput: wishing(({ checked }) => ({ grocery: checked })) });
  const address = h('input.input', { type: 'email', name: 'address', value: page.saved?.address, autocomplete: 'email', oninput: show });
  const wantedAddress = () => (page.hasInbox ? ownAddress : address.value || undefined);

  const query = h('pre.block.query');
  const button = h('button.button.primary');
  const problem = h('div', { hidden: true });
  const acting = (job) => submitting(async () => {
    page.change('saved', await job());
    problem.hidden = true;
    button.focus({ preventScroll: true });
  }, (error) => set(fill(problem, complaint(error)), { hidden: false }));
  const stop = h('button.button.quiet', { type: 'button', onclick: acting(forget) }, 'Delete');

  function show() {
    const { wish, saved } = page;
    const district = town.districts.indexOf(town.districtAt(wish.place));
    pin.hidden = !wish.place || district >= 0;
    where.value = !wish.place ? 'anywhere' : pin.hidden ? district : 'pin';
    sliders.forEach((each) => each.update());
    grocery.checked = wish.grocery;
    fill(query, highlight(queryOf(wish)));
    const upToDate = saved?.query === queryOf(wish) && saved.address === wantedAddress();
    button.classList.toggle('primary', !upToDate);
    fill(button, icon(upToDate ? 'check' : 'bell'), upToDate ? 'Saved' : saved ? 'Save the change' : 'Save this search');
    stop.hidden = !saved;
  }
  page.on(['wish', 'saved'], show);
  show();

  return h('form.card.search', { 'aria-labelledby': 'search-title', onsubmit: acting(() => save(queryOf(page.wish), wantedAddress())) },
    h('header', h('span.step', '1'), h('h2', { id: 'search-title' }, 'Say what you want')),
    h('div.stack',
      field('Where', where),
      sliders.map(({ element }) => element),
      h('label.row.tick', grocery, 'Close to a grocery'),
      !page.hasInbox && field('Your e-mail address', address, 'This server sends real mail, several times a minute. Leave this empty for none.'),
      h('div.stack.tight', h('h3', 'The query that this writes'), query),
      problem,
      h('div.row.actions', button, stop)));
}
