// The mails that the server has sent over SMTP to its own catcher.

import { get, root } from '../console/api.js';
import { empty, facts, fill, h, icon, svg } from '../console/dom.js';
import { formatCount, formatTime } from '../console/format.js';
import { poll } from '../console/work.js';

function openMail({ id, from, to, subject, time }) {
  const address = new URL(`demo/inbox/${id}`, root);
  const dialog = h('dialog.card.letter', {
    'aria-label': 'E-mail', closedby: 'any', onclose: () => dialog.remove(),
  },
  h('header', h('h2', subject), h('button.button.quiet.square', { 'aria-label': 'Close', onclick: () => dialog.close() }, icon('close'))),
  facts([['From', from], ['To', to], ['Came', [formatTime(time), ' · ', h('a', { href: `${address}?source`, target: '_blank' }, 'See its source')]]]),
  h('iframe', { sandbox: 'allow-popups allow-popups-to-escape-sandbox', src: address, title: 'The text of the e-mail' }));
  document.body.append(dialog);
  dialog.showModal();
}

export function createInbox(page) {
  const list = h('ol.rows');
  const count = h('span.badge.good', { hidden: true });
  const nothing = page.hasInbox
    ? empty('search', 'No mail yet', 'Matches also come as real e-mail, over SMTP. It is caught here, and never leaves this machine.')
    : empty('check', 'Mail goes out', 'This server was given --smtp, so matches go to the address in the form.');
  nothing.firstChild.replaceWith(envelope());

  function rowOf(mail) {
    const row = h('li.fresh.unread', { 'data-id': mail.id }, h('button', {
      onclick() {
        row.classList.remove('unread');
        openMail(mail);
      },
    }, envelope(), h('span.lines', h('span.clip', mail.subject), h('span.muted.small.clip', `${formatTime(mail.time)} · to ${mail.to}`))));
    return row;
  }

  async function refresh() {
    const { mails, received } = await get('demo/inbox');
    const shown = new Set([...list.children].map((row) => row.dataset.id));
    list.prepend(...mails.filter(({ id }) => !shown.has(id)).map(rowOf));
    while (list.children.length > mails.length) list.lastChild.remove();
    [nothing.hidden, count.hidden] = [received > 0, received === 0];
    fill(count, formatCount(received));
  }
  if (page.hasInbox) poll(page.signal, 700, refresh, page.report);

  return h('section.card.inbox', { 'aria-labelledby': 'inbox-title' }, h('header', h('h2', { id: 'inbox-title' }, 'Your inbox'), count), nothing, list);
}

const envelope = () => svg('svg.icon', { viewBox: '0 0 24 24', 'aria-hidden': 'true' }, svg('path', { d: 'M5 5h14a2 2 0 0 1 2 2v10a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2V7a2 2 0 0 1 2-2m-1.5 2 8.5 6 8.5-6' }));
