// Signs in, and shows the page that the address names.

import { get, session, setToken } from './api.js';
import { empty, fill, h, icon } from './dom.js';
import { feedPage } from './feed.js';
import { sentence } from './format.js';
import { monitorPage } from './monitor.js';
import { subscriptionPicker, termPicker } from './picker.js';
import { currentPlace, linkTo } from './place.js';
import { startRecorder } from './recorder.js';
import { accountMenu, brand, signInPage, themeButton } from './shell.js';
import { subscribePage } from './subscribe.js';
import { tunePage } from './tune.js';
import { failure } from './work.js';

const pages = {
  subscribe: { title: 'Subscribe', icon: 'search', picker: 'subscriptions', show: subscribePage },
  feed: { title: 'Feed', icon: 'bell', picker: 'subscriptions', show: feedPage },
  tune: { title: 'Tune', icon: 'curve', picker: 'terms', show: tunePage },
  monitor: { title: 'Monitor', icon: 'pulse', show: monitorPage },
};

// Aborting this ends all requests, streams and listeners of whoever is signed in.
let visit = new AbortController();

async function start() {
  visit.abort();
  const { signal } = visit = new AbortController();
  try {
    const me = await get('v1/me', { signal });
    session.addEventListener('unauthorized', start, { signal });
    if (me.role === 'publisher') showAlone(empty('key', 'This token can only publish', 'The console needs a subscriber’s token, or an admin’s.', signOutButton()));
    else showConsole(me, signal);
  } catch (error) {
    if (signal.aborted) return;
    if (error.status === 401) showSignIn(session.token && sentence(error.message));
    else showAlone(failure(error, start), session.token && signOutButton());
  }
}

function restart(token) {
  setToken(token);
  start();
}

const signOutButton = () => h('button.button', { onclick: () => restart() }, 'Use another token');

function showAlone(...content) {
  fill(document.body, h('main.alone', h('div.card.stack', brand(), content)));
}

function showSignIn(complaint) {
  setToken();
  document.title = 'Sign in · hark';
  showAlone(signInPage(complaint, restart));
  document.querySelector('input').focus();
}

function showConsole(me, signal) {
  const pickers = { subscriptions: subscriptionPicker(signal), terms: termPicker(me, signal) };
  // What pages keep between visits, such as a draft. It ends with the token or the owner.
  const memory = {};
  const recorder = me.role === 'admin' && startRecorder(signal);
  const tabs = h('nav.tabs', { 'aria-label': 'Pages' }, Object.entries(pages).map(([name, page]) => h('a', { 'data-page': name }, icon(page.icon), page.title)));
  const side = h('div.side');
  const main = h('main', { tabindex: -1 });
  fill(document.body,
    h('button.button.skip', { onclick: () => main.focus() }, 'Skip to the page'),
    h('header.masthead', brand(), tabs, h('div.row.push', accountMenu(me, { onOwner: start, onSignOut: () => restart() }), themeButton())),
    h('div.frame', side, main));

  function linkTabs(current) {
    for (const tab of tabs.children) {
      tab.href = linkTo(tab.dataset.page, pages[tab.dataset.page].picker === 'subscriptions' ? memory.subscription : '');
      tab.ariaCurrent = tab.dataset.page === current ? 'page' : null;
    }
  }

  let view = new AbortController();
  async function show() {
    view.abort();
    view = new AbortController();
    const viewSignal = AbortSignal.any([signal, view.signal]);
    const place = currentPlace();
    const name = Object.hasOwn(pages, place.page) ? place.page : 'subscribe';
    const page = pages[name];
    const picker = pickers[page.picker];
    if (page.picker === 'subscriptions') memory.subscription = place.id;
    document.title = [place.id, page.title, 'hark'].filter(Boolean).join(' · ');
    linkTabs(name);
    if (side.firstChild !== picker?.element) fill(side, picker?.element);
    picker?.select(name, place.id);
    main.ariaBusy = 'true';
    const content = await page.show({ ...place, me, memory, picker, recorder, signal: viewSignal, showAgain: show }).catch((error) => {
      if (error.status === 404) {
        memory.subscription = '';
        linkTabs(name);
      }
      return h('div.card', failure(error, show));
    });
    if (viewSignal.aborted) return;
    const hadFocus = main.contains(document.activeElement);
    fill(main, content).ariaBusy = null;
    if (hadFocus) main.focus({ preventScroll: true });
    scrollTo(0, 0);
  }
  addEventListener('hashchange', show, { signal });
  show();
}

start();
