// The page of a subscription's notifications as they come, its current best, and the events that it passed over.

import { get, optional, path, post } from './api.js';
import { destinationOf } from './channel.js';
import { degreeRing, empty, field, fill, h, icon, notice, set } from './dom.js';
import { eventRow, rankBadges } from './events.js';
import { formatCount, formatNumber, formatTime, plural, sentence } from './format.js';
import { linkTo, redirect } from './place.js';
import { tally } from './reports.js';
import { follow } from './stream.js';
import { conditionOf, everyEvent, highlight, namesIn, numberOf, searchOf, searchText } from './syntax.js';
import { askWhy } from './why.js';
import { complaint, failure, latestOnly, poll, submitting, warningsOf } from './work.js';

const [mostRows, mostMembers] = [50, 25];

export async function feedPage({ id, me, signal }) {
  if (!id) {
    const [first] = (await get('v1/subscriptions', { parameters: { limit: 1 }, signal })).items;
    if (first) return redirect(linkTo('feed', first.id));
    return h('div.card', empty('bell', 'No subscriptions yet', 'Save a search, and its notifications arrive here as they happen.',
      h('a.button.primary', { href: linkTo('subscribe') }, 'Write a search')));
  }
  const subscription = await get(path`v1/subscriptions/${id}`, { signal });
  const [channel, latest] = await Promise.all([
    get(path`v1/channels/${subscription.channel}`, { signal }),
    get(path`v1/channels/${subscription.channel}/latest`, { parameters: { limit: mostRows }, signal }),
  ]);
  const text = searchText(subscription);
  const view = { subscription, channel, text, named: namesIn(text, 'name'), signal, onWhy: (item) => askWhy(item.subscription ?? id, item.seq, signal) };
  const [term] = namesIn(text, 'term');
  const destination = destinationOf(channel);
  const live = liveList(view, latest);
  const recent = recentEvents(view, subscription.topics ?? me.topics);

  return h('div.stack',
    h('div.heading',
      h('div', h('div.row', h('h1', id), live.state, subscription.paused && h('span.badge.warning', 'paused')),
        h('p.muted', channel.subscriptions > 1 ? `One of ${plural(channel.subscriptions, 'subscription')} on the channel ${channel.id}` : 'What this search delivers, as it happens', destination && `, pushed to ${destination}`, '.')),
      h('div.row',
        term && h('a.button', { href: linkTo('tune', term, { subscription: id }) }, icon('curve'), 'Tune'),
        h('a.button', { href: linkTo('subscribe', id) }, 'Edit'))),
    h('pre.card.source', { tabindex: 0, role: 'group', 'aria-label': 'Query' }, highlight(text)),
    h('div.columns',
      tabbed([['Notifications', live], ['All events', recent]]),
      h('div.stack', subscription.query && numberOf(text, 'TOP') > 0 && topCard(view), pushCard(view), whyCard(view))));
}

function tabbed(panels) {
  const body = h('div');
  const tools = h('div.row.push');
  const buttons = panels.map(([title], index) => h('button', { onclick: () => choose(index) }, title));
  function choose(index) {
    const [, panel] = panels[index];
    buttons.forEach((button, i) => { button.ariaPressed = String(i === index); });
    fill(body, panel.element);
    fill(tools, panel.tools);
    panel.onShow?.();
  }
  choose(0);
  return h('section.card', h('header', h('div.segments', { role: 'group', 'aria-label': 'Show' }, buttons), tools), body);
}

function liveList({ subscription, channel, named, signal, onWhy }, latest) {
  let [waiting, unseen, paused, movedAt] = [[], 0, false, -Infinity];
  const list = h('ul.events.live', { onpointermove: () => { movedAt = performance.now(); } });
  const none = empty('bell', 'Nothing yet', subscription.paused ? 'This subscription is paused, and sees no events.' : 'Matches appear here as they happen. “All events” shows what it has passed over, and why.');
  const remarks = h('div.stack.tight.remarks');
  const state = h('span.badge.live', { role: 'status' }, 'Connecting');
  const hold = h('button.button.small.quiet', { onclick() { paused = !paused; flush(); } });
  const holdLabel = document.createTextNode('');

  function take(notifications) {
    waiting = [...waiting, ...notifications].slice(-mostRows);
    unseen += notifications.length;
  }

  function rowOf(item) {
    const sender = (channel.subscriptions > 1 || item.subscription !== subscription.id) && h('span.badge', h('span.clip', item.subscription));
    return eventRow(item, { named, badges: [rankBadges(item), sender], onWhy });
  }

  // Rows stand still while someone aims at one, or reads why.
  function flush(arriving = true) {
    const inUse = performance.now() - movedAt < 1500 || list.querySelector(':focus-visible') || document.querySelector('dialog[open]');
    if (!paused && !inUse && waiting.length) {
      const rows = waiting.reverse().map(rowOf);
      if (arriving) rows.forEach((row) => row.classList.add('fresh'));
      list.prepend(...rows);
      while (list.children.length > mostRows) list.lastChild.remove();
      [waiting, unseen] = [[], 0];
    }
    none.hidden = list.children.length > 0;
    holdLabel.data = `${paused ? 'Go on' : 'Hold'}${unseen ? ` (${formatCount(unseen)} new)` : ''}`;
    if (hold.ariaPressed !== String(paused)) fill(hold, icon(paused ? 'play' : 'pause'), holdLabel).ariaPressed = String(paused);
  }

  take(latest.notifications);
  flush(false);
  poll(signal, 250, flush, reportError);
  follow(path`v1/channels/${channel.id}/notifications`, {
    parameters: { after: latest.cursor },
    signal,
    onNotifications: take,
    onGap: () => fill(remarks, notice('warning', 'Retention has removed some earlier notifications.')),
    onState(name, problem) {
      set(fill(state, { live: 'Live', reconnecting: 'Reconnecting', ended: 'Stopped' }[name]), { class: `badge live ${name === 'live' ? 'good' : 'warning'}` });
      if (problem) fill(remarks, complaint(problem));
    },
  });
  return { element: [remarks, none, list], tools: hold, state };
}

/** recentEvents lists the last events on the subscription's topics with their degrees, so that near misses stand out. */
function recentEvents({ subscription, text, named, signal, onWhy }, topics) {
  const element = h('div', h('p.muted', 'Looking…'));
  const load = latestOnly(signal, async (own) => {
    const backtest = (request) => post('v1/backtest', { events: 20_000, samples: mostRows, ...request }, { signal: own });
    const [{ samples }, settings] = await Promise.all([backtest({ query: everyEvent(text, topics) }), get('v1/settings', { signal: own })]);
    if (!samples.length) {
      fill(element, empty('pulse', 'No recent events', 'None of the latest events is on this subscription’s topics.'));
      return;
    }
    const times = samples.map(({ time }) => Date.parse(time));
    const graded = await backtest({
      ...searchOf(subscription.query ? conditionOf(text).trim() || 'FROM #' : text),
      min_degree: 0, since: new Date(Math.min(...times)), until: new Date(Math.max(...times) + 1), events: 50_000, samples: 20 * mostRows,
    });
    const degrees = new Map(graded.samples.map(({ seq, degree }) => [seq, degree]));
    const cut = numberOf(text, 'DEGREE') ?? settings.min_degree;
    fill(element,
      h('div.stack.tight.remarks', warningsOf(graded), h('p.muted.small', 'Degrees by the search and terms as they are now. “Why?” tells what happened at the time.')),
      h('ul.events', samples.reverse().map((item) => {
        const degree = degrees.get(item.seq) ?? 0;
        return eventRow(item, { named, onWhy, lead: degreeRing(degree, degree === 0 || degree < cut) });
      })));
  }, (error) => fill(element, failure(error, () => load())));
  return { element, tools: h('button.button.small.quiet', { onclick: () => load() }, 'Refresh'), onShow: load };
}

function topCard({ subscription, named, signal, onWhy }) {
  const body = h('div');
  let shown;
  poll(signal, 2000, async () => {
    const { members } = await get(path`v1/subscriptions/${subscription.id}/top`, { signal });
    const now = members.map(({ seq }) => seq).join();
    if (now === shown || body.querySelector(':focus-visible')) return;
    shown = now;
    fill(body,
      h('ol.events.brief', members.slice(0, mostMembers).map((item, i) => eventRow(item, {
        named, onWhy, lead: h('span.rank', i + 1), badges: h('span.score', { title: 'Score' }, formatNumber(item.score)),
      }))),
      !members.length && h('p.muted', 'Its window holds no match now.'),
      members.length > mostMembers && h('p.muted.small', `And ${formatCount(members.length - mostMembers)} more.`));
  }, (error) => {
    shown = undefined;
    fill(body, complaint(error));
  });
  return h('section.card', h('header', h('h2', 'The best now')), body);
}

function pushCard({ channel, signal }) {
  if (!destinationOf(channel)) return null;
  const route = path`v1/channels/${channel.id}`;
  const [state, body] = [h('span.badge.push'), h('div.stack')];
  const element = h('section.card', { hidden: true }, h('header', h('h2', 'Pushing'), state), body);
  const fail = (error) => fill(body, complaint(error));
  const replay = (label, request) => h('button.button.small', { onclick: submitting(() => post(`${route}/replay`, request).then(load), fail) }, label);
  let shown;

  async function load() {
    const push = await optional(get(`${route}/deliveries`, { parameters: { limit: 1 }, signal }));
    element.hidden = !push;
    // An unchanged card keeps the keyboard's place.
    if (!push || shown === JSON.stringify(push) && body.querySelector('.tally')) return;
    shown = JSON.stringify(push);
    set(fill(state, push.state), { class: `badge push ${['idle', 'sending'].includes(push.state) ? 'good' : 'warning'}` });
    fill(body,
      tally([['Sent', push.sent], ['Waiting', push.waiting], ['Given up', push.dead, 'warning']]),
      push.reason && notice('warning', sentence(push.reason)),
      push.failing && notice('warning', `${plural(push.failing.attempts, 'failure')} since ${formatTime(push.failing.since)}: ${push.failing.error}`),
      h('div.row', push.failing && replay('Try now', {}), push.dead_letters.length > 0 && replay('Resend those given up', { dead: true })));
  }

  poll(signal, 3000, load, fail);
  return element;
}

function whyCard({ onWhy }) {
  const seq = h('input.input', { name: 'seq', inputmode: 'numeric', required: true, pattern: '#?[1-9][\\d,]*', title: 'A whole number from 1', placeholder: '#', autocomplete: 'off' });
  const onsubmit = (event) => {
    event.preventDefault();
    onWhy({ seq: Number(seq.value.replace(/\D/g, '')) });
  };
  return h('section.card.stack.tight', h('h2', 'Missed one?'), h('p.muted', 'Ask what became of any stored event.'),
    h('form.inline', { onsubmit }, field('Event number', seq), h('button.button', 'Ask why')));
}
