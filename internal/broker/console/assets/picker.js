// The list at the side. It holds one page, however many items the server has, and finds others by the start of their names.

import { get } from './api.js';
import { curveThumbnail } from './curve.js';
import { fill, h, icon } from './dom.js';
import { formatCount } from './format.js';
import { linkTo } from './place.js';
import { brief } from './syntax.js';
import { failure, latestOnly } from './work.js';

const pageSize = 30;

export function subscriptionPicker(signal) {
  return picker(signal, {
    title: 'Subscriptions',
    route: 'v1/subscriptions',
    add: h('a.button.small', { href: linkTo('subscribe') }, icon('plus'), 'New'),
    count: async (options) => (await get('v1/me', options)).usage.subscriptions,
    nameOf: ({ id }) => id,
    show: (item) => h('span.lines',
      h('span.name', h('span.clip', item.id), item.paused && h('span.badge', 'paused')),
      h('span.clip.mono', brief(item))),
  });
}

export function termPicker(me, signal) {
  return picker(signal, {
    title: 'Terms',
    route: 'v1/terms',
    add: me.role === 'admin' && h('a.button.small', { href: linkTo('tune', '', { new: '' }) }, icon('plus'), 'New'),
    nameOf: ({ name }) => name,
    show: ({ name, shape }) => [h('span.lines', h('span.name', h('span.clip', name)), h('span.clip.mono', shape)), curveThumbnail(shape)],
  });
}

/** justBefore returns an "after" that starts a list at a prefix. */
function justBefore(prefix) {
  const letters = [...prefix];
  const last = letters.pop();
  return last ? `${letters.join('')}${String.fromCodePoint(Math.max(last.codePointAt(0) - 1, 0), 0x10ffff)}` : '';
}

function picker(signal, { title, route, add, count, nameOf, show }) {
  // The "after" of each page up to the one that is shown.
  let starts = [''];
  let selected = {};
  let loaded = false;
  const total = h('span.muted.small');
  const current = h('span.clip');
  const list = h('ul.items', { onkeydown: moveFocus });
  const turn = (label, change) => h('button.button.quiet.small', { onclick: () => { change(); load(); } }, label);
  let next;
  const [back, forward] = [turn('Previous', () => starts.pop()), turn('Next', () => starts.push(next))];
  const pager = h('div.pager', { hidden: true }, back, forward);
  const search = h('input.input', {
    type: 'search', placeholder: 'Name starts with…', 'aria-label': `Find ${title.toLowerCase()} by the start of the name`, autocapitalize: 'off', spellcheck: 'false',
    onkeydown: moveFocus,
    oninput() {
      starts = [justBefore(search.value.trim())];
      load(120);
    },
  });
  const toggle = h('button.toggle', { 'aria-expanded': 'false', onclick: () => { toggle.ariaExpanded = toggle.ariaExpanded !== 'true'; } }, h('span.muted', title), current, icon('chevron'));
  const element = h('nav.picker', { 'aria-label': title }, toggle,
    h('div.panel', h('div.row', h('h2', title), total, h('span.push', add)), h('div.find', icon('search'), search), list, pager));

  const load = latestOnly(signal, async (own) => {
    const prefix = search.value.trim();
    const [page, all] = await Promise.all([get(route, { parameters: { after: starts.at(-1), limit: pageSize }, signal: own }), count?.({ signal: own })]);
    const items = page.items.filter((item) => nameOf(item).startsWith(prefix));
    next = items.length === page.items.length && page.next;
    // What is open heads the first page, if its place is on another. Of a wrong name, the page itself tells.
    if (!prefix && starts.length === 1 && next && selected.name && !items.some((item) => nameOf(item) === selected.name)) {
      const open = await get(`${route}/${encodeURIComponent(selected.name)}`, { signal: own }).catch(() => own.throwIfAborted());
      if (open) items.unshift(open);
    }
    fill(total, all && formatCount(all));
    fill(list, items.map((item) => h('li', h('a', { 'data-name': nameOf(item) }, show(item))))).scrollTop = 0;
    if (!items.length) fill(list, h('li.none.muted', prefix ? `No name starts with “${prefix}”.` : 'None yet.'));
    back.disabled = starts.length === 1;
    forward.disabled = !next;
    pager.hidden = back.disabled && forward.disabled;
    mark();
  }, (error) => fill(list, h('li', failure(error, () => load()))));

  function mark() {
    for (const link of list.querySelectorAll('a')) {
      link.href = linkTo(selected.page, link.dataset.name);
      link.ariaCurrent = link.dataset.name === selected.name ? 'true' : null;
    }
  }

  function moveFocus(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    const stops = [search, ...list.querySelectorAll('a')];
    stops[stops.indexOf(event.target) + step]?.focus();
    event.preventDefault();
  }

  return {
    element,
    reload: () => load(),
    select(page, name) {
      selected = { page, name };
      toggle.ariaExpanded = 'false';
      fill(current, name);
      mark();
      if (!loaded || (name && !list.querySelector('[aria-current]'))) load();
      loaded = true;
    },
  };
}
