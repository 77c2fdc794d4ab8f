// The saved search's feed.

import { get, root } from '../console/api.js';
import { degreeRing, empty, fill, h } from '../console/dom.js';
import { linkTo } from '../console/place.js';
import { follow } from '../console/stream.js';
import { latestOnly } from '../console/work.js';
import { channelID, searchID } from './search.js';
import { factsOf, titleOf } from './words.js';

const kept = 40;

export function createMatches(page) {
  const list = h('ol.rows');
  const nothing = h('div');
  const link = h('a.small.push', { href: new URL(linkTo('feed', searchID), root) }, 'In the console');
  const card = h('section.card.matches', { 'aria-labelledby': 'matches-title' },
    h('header', h('span.step', '2'), h('h2', { id: 'matches-title' }, 'Get matches'), link), nothing, list);

  function add(notifications, fresh) {
    for (const { seq, degree, event } of notifications.slice(-kept)) {
      const onclick = () => {
        page.change('picked', { seq, event, delivered: true, byHand: true });
        document.querySelector('.why').scrollIntoView({ block: 'nearest' });
      };
      list.prepend(h('li', { class: fresh && 'fresh' }, h('button', { 'data-seq': seq, onclick },
        degreeRing(degree), h('span.lines', h('strong.clip', titleOf({ seq, event })), h('span.muted.small.clip', factsOf({ event }))))));
    }
    while (list.children.length > kept && !list.lastChild.contains(document.activeElement)) list.lastChild.remove();
    nothing.hidden = list.hasChildNodes();
  }

  const listen = latestOnly(page.signal, async (signal) => {
    fill(list);
    [link.hidden, nothing.hidden] = [!page.saved, false];
    if (!page.saved) {
      fill(nothing, empty('bell', 'Nothing saved yet', 'Save your search, and each new listing that fits lands here at once.'));
      return;
    }
    fill(nothing, empty('pulse', 'Listening', 'The next listing that fits will land here. A wider search gets one sooner.'));
    const { notifications, cursor } = await get(`v1/channels/${channelID}/latest`, { parameters: { limit: kept }, signal });
    add(notifications, false);
    let explained = false;
    // The first match explains itself. Later ones leave the visitor to read.
    const explainFirst = (some) => {
      if (!explained && some.length && !page.picked?.byHand) page.change('picked', { ...some.at(-1), delivered: true });
      explained ||= some.length > 0;
    };
    explainFirst(notifications);
    await follow(`v1/channels/${channelID}/notifications`, {
      parameters: { after: cursor },
      signal,
      onNotifications(latest) {
        add(latest, true);
        explainFirst(latest);
      },
      // Its channel was deleted elsewhere.
      onState: (state, problem) => state === 'ended' && (problem.status === 404 ? page.change('saved', undefined) : page.report(problem)),
    });
  }, page.report);

  let listening = Boolean(page.saved);
  page.on(['saved'], () => {
    if (listening !== Boolean(page.saved)) listen();
    listening = Boolean(page.saved);
    // On a phone this is below the form.
    if (listening && card.getBoundingClientRect().top > innerHeight - 200) card.scrollIntoView({ block: 'center' });
  });
  page.on(['picked'], () => list.querySelectorAll('button').forEach((row) => { row.ariaCurrent = Number(row.dataset.seq) === page.picked.seq ? 'true' : null; }));
  listen();
  return card;
}
