// Runs in the console of a demo, and gives it a way back to the apartment page.

import { h } from '../console/dom.js';

const link = h('a.button.small', { href: new URL('.', import.meta.url), title: 'The apartment market' }, 'Demo');
const place = () => document.querySelector('body > header .push')?.prepend(link);

// The console draws its header anew for each token.
new MutationObserver(place).observe(document.body, { childList: true });
place();
