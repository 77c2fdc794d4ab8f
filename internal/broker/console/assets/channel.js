// The part of the form that says where a subscription's notifications go.

import { get, optional, path, put } from './api.js';
import { field, fill, h, notice } from './dom.js';
import { plural } from './format.js';
import { complaint, latestOnly, warningsOf } from './work.js';

// Key is the one setting that the form asks for.
const kinds = {
  feed: { title: 'The feed alone' },
  email: { title: 'E-mail', key: 'to', label: 'Address', type: 'email', placeholder: 'you@example.org' },
  webhook: { title: 'A webhook', key: 'url', label: 'URL', type: 'url', placeholder: 'https://example.org/hook' },
  nats: { title: 'NATS' },
  mqtt: { title: 'MQTT', key: 'topic', label: 'MQTT topic', type: 'text', placeholder: 'alerts/flats' },
};

const kindOf = (channel) => Object.keys(kinds).find((kind) => channel?.[kind]) ?? 'feed';
const targetOf = (channel) => channel?.[kindOf(channel)]?.[kinds[kindOf(channel)].key] ?? '';

/** destinationOf says in a few words where a channel is pushed, if anywhere. The rest of a URL may be a secret. */
export function destinationOf(channel) {
  const [kind, target] = [kindOf(channel), targetOf(channel)];
  if (kind === 'webhook' && URL.canParse(target)) return new URL(target).host;
  return kind !== 'feed' && (kind === 'email' ? target : kinds[kind].title);
}

export async function createChannelForm(subscription, signal) {
  const find = (id, own) => optional(get(path`v1/channels/${id}`, { signal: own }));
  const kind = h('select.input', { name: 'kind', onchange: () => showTarget('') }, Object.entries(kinds).map(([value, { title }]) => h('option', { value }, title)));
  const target = h('input.input', { name: 'target', required: true });
  const targetField = h('div');
  const remarks = h('div.stack.tight');
  const shared = subscription && subscription.channel !== subscription.id;
  const name = h('input.input', {
    name: 'channel', value: shared && subscription.channel, pattern: '[\\w\\-.:@]{1,128}', placeholder: 'Its own', autocomplete: 'off', autocapitalize: 'off', oninput: () => lookUp(250),
  });
  // Until the user chooses a way to push, the form follows the channel, and saving leaves that alone.
  let touched = false;
  const touch = () => { touched = true; };

  function showTarget(value) {
    const { key, label, type, placeholder } = kinds[kind.value];
    fill(targetField, key && field(label, Object.assign(target, { type, placeholder, value })));
  }

  function show(channel) {
    if (!touched) {
      kind.value = kindOf(channel);
      showTarget(targetOf(channel));
    }
    const others = (channel?.subscriptions ?? 0) - (channel && channel.id === subscription?.channel ? 1 : 0);
    fill(remarks,
      channel?.email?.status === 'unconfirmed' && notice('warning', `Nothing is mailed until the link sent to ${channel.email.to} is opened.`),
      channel?.email?.status === 'unsubscribed' && notice('warning', `${channel.email.to} has unsubscribed, and gets no mail.`),
      channel?.paused && notice('warning', 'Pushing is paused for this channel.'),
      others > 0 && h('p.muted.small', `A change here also applies to the ${plural(others, 'other subscription')} of ${channel.id}.`),
      channel?.webhook?.secret && h('details', h('summary.muted.small', 'Signing secret'), h('pre.block', channel.webhook.secret)));
  }

  const lookUp = latestOnly(signal, async (own) => {
    const id = name.value || subscription?.id;
    show(id ? await find(id, own) : undefined);
  }, (error) => fill(remarks, complaint(error)));

  show(subscription && await find(subscription.channel, signal));
  return {
    element: h('div.stack.channel',
      h('div.stack', { oninput: touch }, field('Deliver to', kind), targetField),
      remarks,
      h('details', { open: Boolean(shared) }, h('summary.muted.small', 'Share a channel'), field('Channel', name, 'Subscriptions on one channel share its feed and its push.'))),
    get name() { return name.value; },
    /** prepare makes a new shared channel for a query that calls functions, which it could not be allowed later. */
    async prepare(subscriptionID, calls) {
      if (calls && name.value && name.value !== subscriptionID && !await find(name.value)) await put(path`v1/channels/${name.value}`, { calls });
    },
    /** save returns the server's warnings. */
    async save(id) {
      const before = await find(id);
      const { key } = kinds[kind.value];
      if (!touched || (kind.value === kindOf(before) && (!key || target.value === targetOf(before)))) return [];
      // Settings that the form does not show stay, but a new address does not take over the old one's consent.
      const push = { ...before?.[kind.value], status: undefined, ...(key && { [key]: target.value }) };
      const after = await put(path`v1/channels/${id}`, { paused: before?.paused, ...(kind.value !== 'feed' && { [kind.value]: push }) });
      touched = false;
      show(after);
      return warningsOf(after);
    },
  };
}
