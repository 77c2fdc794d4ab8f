// The cards of the Monitor below its charts. Each turns a route's answer into content, or into nothing to be left out.

import { h } from './dom.js';
import { formatBytes, formatCount, formatNumber, formatSpan, formatTime, plural } from './format.js';
import { linkTo } from './place.js';
import { brief } from './syntax.js';

const header = (title, remark) => h('header', h('h2', title), remark && h('span.muted.small', remark));
const state = (good, yes, no) => h('span.badge.live', { class: good ? 'good' : 'danger' }, good ? yes : no);

/** table takes columns of a title, a function of the row, and whether that gives a number. */
function table(label, rows, columns) {
  return h('div.scroller', { tabindex: 0, role: 'group', 'aria-label': label }, h('table',
    h('thead', h('tr', columns.map(([title, , numeric]) => h('th', { class: numeric && 'number', scope: 'col' }, title)))),
    h('tbody', rows.map((row) => h('tr', columns.map(([, cell, numeric]) => h('td', { class: numeric && 'number' }, cell(row))))))));
}

const count = (title, key, format = formatCount) => [title, (row) => format(row[key] ?? 0), true];

/** tally shows counts side by side, each with a title, and a style if it is bad for it to be above 0. */
export function tally(counts) {
  return h('dl.tally', counts.map(([title, number = 0, style]) => h('div', { class: number > 0 && style }, h('dt', title), h('dd', formatNumber(number)))));
}

export function busiestReport({ since, until, subscriptions }) {
  const most = subscriptions[0]?.notifications;
  return [
    header('Busiest subscriptions', `notifications in the last ${formatSpan((new Date(until) - new Date(since)) / 1000)}`),
    most ? h('ol.busiest', subscriptions.map((item) => h('li', h('a', { href: linkTo('feed', item.id) },
      h('span.lines', h('span.name', h('span.clip', item.id)), h('span.clip.mono', brief(item))),
      h('span.meter', { style: { '--part': item.notifications / most } }),
      h('b', formatCount(item.notifications)))))) : h('p.muted', 'None has had a notification.'),
  ];
}

export function usageReport({ owner, usage, quota = {} }) {
  const titles = { subscriptions: 'Subscriptions', channels: 'Shared channels', cost: 'Cost' };
  return [header('Usage', `of ${owner}`), h('div.stack', Object.entries(titles).map(([key, title]) => h('div.stack.tight',
    h('div.row', title, h('b.push', formatCount(usage[key] ?? 0)), h('span.muted', quota[key] ? `of ${formatCount(quota[key])}` : 'no limit')),
    quota[key] && h('span.meter', { style: { '--part': Math.min(1, (usage[key] ?? 0) / quota[key]) } }))))];
}

const mostFailing = 5;

export function deliveriesReport({ sent, waiting, dead, failing_channels: failures, failing }) {
  return [
    header('Pushing', 'to webhooks, e-mail and other systems'),
    h('div.stack',
      tally([['Sent', sent], ['Waiting', waiting], ['Given up', dead, 'warning'], ['Failing channels', failures, 'danger']]),
      failing?.length ? h('ul.failing', failing.slice(0, mostFailing).map((item) => h('li',
        h('div.row', h('b.clip', item.channel), h('span.badge', item.kind), h('span.muted.small', `of ${item.owner}`)),
        h('p.error', item.error),
        h('p.muted.small', `${plural(item.attempts, 'attempt')} since ${formatTime(item.since)}, ${formatCount(item.waiting ?? 0)} waiting`)))) : h('p.muted', 'No channel is failing.'),
      failures > mostFailing && h('p.muted.small', `And ${formatCount(failures - mostFailing)} more.`)),
  ];
}

export function nodesReport({ clustered, node, nodes, partitions }) {
  return [
    header(clustered ? 'Nodes and partitions' : 'Partitions'),
    h('div.stack',
      clustered && table('Nodes', nodes, [
        ['Node', ({ name }) => [h('b', name), name === node && [' ', h('span.badge', 'this one')]]],
        ['Address', ({ url }) => url],
        ['Version', ({ version }) => version],
        ['Partitions', (row) => row.partitions?.join(', ') || 'none'],
        count('Subscriptions', 'subscriptions'),
      ]),
      table('Partitions', partitions, [
        ['Partition', ({ number, calls }) => [h('b', number), calls && [' ', h('span.badge', 'for functions')]]],
        ...clustered ? [['Node', (row) => row.node || h('span.badge.warning', 'moving')]] : [],
        count('Subscriptions', 'subscriptions'),
        count('Events behind', 'lag_events'),
        count('Log behind', 'lag_bytes', formatBytes),
        count('Notifications', 'notifications'),
        count('Function calls', 'function_calls'),
      ])),
  ];
}

export function sitesReport({ site, links, sites }) {
  return site && [
    header('Sites', `this one is ${site}`),
    h('div.stack',
      links?.length ? table('Links', links, [
        ['Link to', (row) => h('b', row.site || 'no answer yet')],
        ['State', ({ up }) => state(up, 'up', 'down')],
        ['Address', ({ address }) => address],
        count('Round trip', 'round_trip_seconds', (time) => `${formatNumber(1000 * time)} ms`),
        count('Loss', 'loss', (part) => `${formatNumber(100 * part)}%`),
        count('Sent', 'sent_bytes', formatBytes),
        count('Received', 'received_bytes', formatBytes),
        count('Repairs', 'repairs'),
      ]) : h('p.muted', 'No other site has linked to this one yet.'),
      sites?.length > 0 && table('Sites', sites, [
        ['Site', (row) => h('b', row.site)],
        ['State', ({ reachable }) => state(reachable, 'reachable', 'unreachable')],
        ['Via', ({ via }) => via],
        count('Events sent', 'events_sent'),
        count('Events received', 'events_received'),
        count('Behind', 'behind_seconds', (time) => `${formatNumber(time)} s`),
      ])),
  ];
}
