// Builds elements. A string always becomes a text node, so users' text cannot become markup.

import { formatDegree } from './format.js';

/**
 * h('a.button.small', {href, onclick}, 'text', child, [more]) makes an element.
 * The attributes may be left out. Null, undefined and false are skipped, as attributes and as children.
 */
export function h(tag, ...rest) {
  return build((name) => document.createElement(name), tag, rest);
}

/** svg is h for the elements of a drawing. */
export function svg(tag, ...rest) {
  return build((name) => document.createElementNS('http://www.w3.org/2000/svg', name), tag, rest);
}

function build(create, tag, rest) {
  const [name, ...classes] = tag.split('.');
  const element = create(name);
  if (rest[0]?.constructor === Object) set(element, rest.shift());
  if (classes.length) element.classList.add(...classes);
  return fill(element, rest);
}

const absent = (value) => value === null || value === undefined || value === false;

/** set changes attributes. A function is a listener, and style is an object of CSS properties. */
export function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name.slice('on'.length), value);
    else if (name === 'style') Object.entries(value).forEach((property) => element.style.setProperty(...property));
    else if (absent(value)) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? '' : value);
  }
  return element;
}

/** fill replaces an element's children. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => !absent(child)));
  return element;
}

const icons = {
  alert: 'M12 8v5m0 3.5v.01M21 12a9 9 0 1 1-18 0 9 9 0 0 1 18 0',
  bell: 'M6 9a6 6 0 0 1 12 0c0 5 2 7 2 8H4c0-1 2-3 2-8m4 11.5h4',
  check: 'm5 12.5 4.5 4.5L19 7',
  chevron: 'm6 9 6 6 6-6',
  close: 'm6 6 12 12M18 6 6 18',
  curve: 'M3 7h9m6 0h3M3 17h3m6 0h9M18 7a3 3 0 1 1-6 0 3 3 0 0 1 6 0m-6 10a3 3 0 1 1-6 0 3 3 0 0 1 6 0',
  key: 'M11 12 20 3m-4 4 3 3m-7 5.5a4.5 4.5 0 1 1-9 0 4.5 4.5 0 0 1 9 0',
  pause: 'M9 5v14m6-14v14',
  play: 'M7 5v14l12-7z',
  plus: 'M12 5v14M5 12h14',
  pulse: 'M3 12h4l3-8 4 16 3-8h4',
  search: 'm20 20-4.5-4.5m2-5a7 7 0 1 1-14 0 7 7 0 0 1 14 0',
  theme: 'M20.5 14A8.5 8.5 0 1 1 10 3.5 7.5 7.5 0 0 0 20.5 14',
};

export function icon(name) {
  return svg('svg.icon', { viewBox: '0 0 24 24', 'aria-hidden': 'true' }, svg('path', { d: icons[name] }));
}

/** degreeRing shows a degree from 0 to 1. */
export function degreeRing(degree, missed = false) {
  const circle = { cx: 20, cy: 20, r: 18, pathLength: 1 };
  return h('span.degree', { class: missed && 'missed', role: 'img', 'aria-label': `degree ${degree}`, title: `Degree ${degree}` },
    svg('svg', { viewBox: '0 0 40 40' }, svg('circle', circle), svg('circle', { ...circle, 'stroke-dasharray': `${degree} 1` })),
    formatDegree(degree));
}

/** notice is a message of the kind good, warning or danger. */
export function notice(kind, ...children) {
  return h(`div.notice.${kind}`, { role: kind === 'danger' && 'alert' }, icon(kind === 'good' ? 'check' : 'alert'), h('div', children));
}

/** empty stands where there is nothing to show, and says what to do about it. */
export function empty(iconName, title, text, ...more) {
  return h('div.empty', icon(iconName), h('strong', title), h('p', text), more);
}

export function field(label, control, hint) {
  return h('label.field', h('span.label', label), control, hint && h('span.muted.small', hint));
}

/** facts lists pairs of a name and a value, and skips those without a value. */
export function facts(pairs) {
  return h('dl.facts', pairs.filter(([, value]) => !absent(value)).map(([name, value]) => [h('dt', name), h('dd', value)]));
}
