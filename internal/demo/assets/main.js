// Lays out the apartment page, and joins its parts.

import { get, root, session, setToken } from '../console/api.js';
import { fill, h, notice } from '../console/dom.js';
import { formatCount, formatNumber, sentence } from '../console/format.js';
import { brand, signInPage, themeButton } from '../console/shell.js';
import { failure, poll } from '../console/work.js';
import { createForm } from './form.js';
import { createInbox } from './inbox.js';
import { createListings } from './listings.js';
import { createMap } from './map.js';
import { createMatches } from './matches.js';
import { findSaved } from './search.js';
import { createTown } from './town.js';
import { createTuner, readVocabulary } from './tuner.js';
import { createWhy } from './why.js';

async function start() {
  try {
    const market = await get('demo/town');
    // The inbox takes an admin, as the rest of the page does.
    await get('demo/inbox');
    showPage(market, await readVocabulary(), await findSaved());
    session.addEventListener('unauthorized', () => location.reload());
  } catch (error) {
    const needsToken = error.status === 401 || (error.status === 403 && session.token);
    fill(document.body, h('main.gate.card.stack', brand(), needsToken ? signIn(error) : failure(error, start)));
  }
}

function signIn(error) {
  const complaint = session.token && sentence(error.message);
  setToken();
  return signInPage(complaint, (token) => {
    setToken(token);
    start();
  });
}

function showPage(market, vocabulary, saved) {
  // The parts read this state. Whoever changes a key announces it by its name.
  const news = new EventTarget();
  const page = {
    town: createTown(market.town), rate: market.rate, hasInbox: market.inbox, signal: new AbortController().signal,
    vocabulary, saved, wish: undefined, listings: [], picked: undefined, trouble: undefined,
    change(key, value) {
      page[key] = value;
      news.dispatchEvent(new Event(key));
    },
    on: (keys, listener) => keys.forEach((key) => news.addEventListener(key, listener)),
    report: (error) => page.change('trouble', error),
  };
  const form = createForm(page);
  const searches = h('strong', formatCount(market.searches));
  const trouble = h('div.trouble');
  page.on(['trouble'], () => fill(trouble, page.trouble && notice('danger', `${sentence(page.trouble.message)}.`)));
  fill(document.body,
    h('header.masthead',
      brand(),
      h('h1', `Flats in ${page.town.name}`),
      h('p.muted.about', h('span.badge.warning', 'Generated data'),
        h('span', 'An invented town, with ', searches, ' saved searches and ', h('strong', formatNumber(market.rate)), ' new listings a second')),
      h('nav.row.push', { 'aria-label': 'Elsewhere' }, h('a.button', { href: root }, 'Open the console'), themeButton())),
    trouble,
    h('main.market',
      h('div.column', form, createInbox(page)),
      h('div.column', createMap(page), createTuner(page)),
      h('div.column.results', createMatches(page), createWhy(page))));
  createListings(page);

  poll(page.signal, 2000, async () => {
    const [now, latest] = await Promise.all([get('demo/town'), readVocabulary()]);
    fill(searches, formatCount(now.searches));
    // The console may have tuned a term.
    if (JSON.stringify(latest) !== JSON.stringify(page.vocabulary)) page.change('vocabulary', latest);
    if (page.trouble) page.report(undefined);
  }, page.report);
}

start();
