// The parts around the pages: the brand, signing in, the account and the theme.

import { get, root, session } from './api.js';
import { facts, field, fill, h, icon, notice } from './dom.js';

export const brand = () => h('div.brand', h('img', { src: new URL('console/icon.svg', root), alt: '', width: 26, height: 26 }), 'hark');

export function signInPage(complaint, onToken) {
  // A header cannot hold other characters.
  const token = h('input.input.mono', { type: 'password', name: 'token', required: true, pattern: '\\s*[!-~]+\\s*', autocomplete: 'off', placeholder: 'hark_…' });
  const onsubmit = (event) => {
    event.preventDefault();
    onToken(token.value.trim());
  };
  return h('form.stack', { onsubmit },
    h('div.stack.tight', h('h1', 'Sign in'), h('p.muted', 'This server asks for a token. Its admin can make you one.')),
    field('Token', token, 'It stays in this tab, until you close it or sign out.'),
    complaint ? notice('danger', complaint) : null,
    h('button.button.primary', 'Sign in'));
}

export function accountMenu(me, { onOwner, onSignOut }) {
  const menu = h('div.card.menu.stack', { id: 'account', popover: true },
    facts([['Role', me.tokens ? me.role : 'admin, as there are no tokens'], ['Topics', me.topics?.join(', ') ?? 'all'], ['Version', me.version]]),
    me.role === 'admin' && ownerForm(me, onOwner),
    h('div.row', h('a', { href: new URL('openapi.json', root) }, 'API description'), me.tokens && h('button.button.small.push', { onclick: onSignOut }, 'Sign out')));
  return [h('button.button.quiet.account', { popovertarget: 'account', 'aria-label': `Account: ${me.owner}` }, h('span.clip', me.owner), icon('chevron')), menu];
}

function ownerForm(me, onOwner) {
  const known = h('datalist', { id: 'owners' });
  const suggest = () => get('v1/owners').then(({ items }) => fill(known, items.map(({ name }) => h('option', { value: name }))), () => fill(known));
  const owner = h('input.input', { name: 'owner', list: 'owners', placeholder: me.owner, pattern: '[\\w\\-.:@]{1,128}', autocomplete: 'off', onfocus: suggest });
  const onsubmit = (event) => {
    event.preventDefault();
    session.owner = owner.value;
    // The ids in the address are another owner's.
    history.replaceState(null, '', location.hash.split('/').slice(0, 2).join('/'));
    onOwner();
  };
  return h('form.inline', { onsubmit }, field('Act for another owner', owner), known, h('button.button', 'Switch'));
}

const themeKey = 'hark.theme';
const page = document.documentElement;
page.dataset.theme = localStorage.getItem(themeKey) ?? '';

export function themeButton() {
  const onclick = () => {
    const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
    const wanted = (page.dataset.theme || system) === 'dark' ? 'light' : 'dark';
    // Going back to the system's theme means following the system again.
    page.dataset.theme = wanted === system ? '' : wanted;
    localStorage.setItem(themeKey, page.dataset.theme);
  };
  return h('button.button.quiet.square', { onclick, 'aria-label': 'Switch between light and dark', title: 'Light or dark' }, icon('theme'));
}
