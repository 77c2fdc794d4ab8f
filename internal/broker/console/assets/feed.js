// The page of a subscription's notifications as they come, its current best, and the events that it passed over.

import { get, optional, path, post } from './api.js';
import { destinationOf } from './channel.js';
import { empty, field, fill, h, icon, notice } from './dom.js';
import { eventRow, rankBadges } from './events.js';
import { formatCount, formatNumber, plural, sentence } from './format.js';
import { linkTo, redirect } from './place.js';
import { follow } from './stream.js';
import { everyEvent, hasClause, highlight, namesIn, searchText } from './syntax.js';
import { askWhy } from './why.js';
import { complaint, failure, latestOnly, poll } from './work.js';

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
  const recent = recentEvents(view, subscription.topics ?? me.topics, live.degreeOf);

  return h('div.stack',
    h('div.heading',
      h('div', h('div.row', h('h1', id), subscription.paused && h('span.badge.warning', 'paused')),
        h('p.muted', channel.subscriptions > 1 ? `One of ${plural(channel.subscriptions, 'subscription')} on the channel ${channel.id}` : 'What this search delivers, as it happens', destination && `, pushed to ${destination}`, '.')),
      h('div.row',
        term && h('a.button', { href: linkTo('tune', term, { subscription: id }) }, icon('curve'), 'Tune'),
        h('a.button', { href: linkTo('subscribe', id) }, 'Edit'))),
    h('pre.card.source', { tabindex: 0, role: 'group', 'aria-label': 'Query' }, highlight(text)),
    h('div.columns',
      tabbed([['Notifications', live], ['All events', recent]]),
      h('div.stack', subscription.query && hasClause(text, 'TOP') && topCard(view), pushCard(view), whyCard(view))));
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
  const degrees = new Map();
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
    if (item.subscription === subscription.id) degrees.set(item.seq, item.degree);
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
      for (const row of [...list.children].slice(mostRows)) {
        degrees.delete(Number(row.dataset.seq));
        row.remove();
      }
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
      fill(state, { live: 'Live', reconnecting: 'Reconnecting', ended: 'Stopped' }[name]).className = `badge live ${name === 'live' ? 'good' : 'warning'}`;
      if (problem) fill(remarks, complaint(problem));
    },
  });
  return { element: [remarks, none, list], tools: [hold, state], degreeOf: (seq) => degrees.get(seq) };
}

function recentEvents({ text, named, signal, onWhy }, topics, degreeOf) {
  const element = h('div', h('p.muted', 'Looking…'));
  const load = latestOnly(signal, async (own) => {
    const { samples } = await post('v1/backtest', { query: everyEvent(text, topics), events: 20_000, samples: mostRows }, { signal: own });
    fill(element, samples.length
      ? h('ul.events', samples.reverse().map((item) => {
        const degree = degreeOf(item.seq);
        return eventRow({ ...item, degree }, { named, onWhy, lead: degree === undefined ? h('span.passed', { 'aria-hidden': 'true' }) : undefined });
      }))
      : empty('pulse', 'No recent events', 'None of the latest events is on this subscription’s topics.'));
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
      h('ol.events.top', members.slice(0, mostMembers).map((item, i) => eventRow(item, {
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
  const body = h('div.stack.tight');
  const element = h('section.card', { hidden: true }, h('header', h('h2', 'Pushing')), body);
  poll(signal, 5000, async () => {
    const deliveries = await optional(get(path`v1/channels/${channel.id}/deliveries`, { signal }));
    element.hidden = !deliveries;
    if (deliveries) fill(body, deliveries.error && notice('danger', sentence(deliveries.error)));
  }, (error) => fill(body, complaint(error)));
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
