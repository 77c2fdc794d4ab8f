// What a query can be made of on this server: its topics, their fields, and the terms and functions.

import { get } from './api.js';
import { fill, h } from './dom.js';
import { formatNumber, plural } from './format.js';
import { shapeKinds } from './shapes.js';
import { fitsTopic, keywords, namesIn, topicsOf } from './syntax.js';

const builtIns = 'abs floor ceil round sqrt ln pow least greatest lower upper trim length epoch count coalesce point distance within euclidean cosine relevance degree chance'.split(' ');
const mostTermsShown = 24;

export async function loadGlossary(signal) {
  const [topics, terms, functions] = await Promise.all(['topics', 'terms', 'functions'].map(async (kind) => (
    (await get(`v1/${kind}`, { parameters: { limit: 1000 }, signal })).items)));
  topics.sort((a, b) => b.last_seq - a.last_seq);
  const topicsFor = (query) => {
    const patterns = topicsOf(query);
    return patterns ? topics.filter(({ name }) => patterns.some((pattern) => fitsTopic(pattern, name))) : topics;
  };
  return {
    topics,
    examples: () => examplesFor(topics[0]),
    callsFunctions: (query) => namesIn(query, 'call').some((call) => functions.some(({ name }) => name === call)),
    card: (editor) => glossaryCard(editor, topics, terms, topicsFor),
    words(query, afterIs) {
      const calls = (names, hint) => names.map((name) => ({ text: `${name}(`, hint }));
      const plain = keywords.map((text) => ({ text }));
      if (afterIs) return [...terms.map(({ name, shape }) => ({ text: name, hint: shape })), ...calls(shapeKinds, 'shape'), ...plain];
      const fields = new Map(topicsFor(query).flatMap((topic) => topic.fields.map((field) => [field.path, { text: field.path, hint: sampleOf(field) }])));
      return [...fields.values(), ...topics.map(({ name }) => ({ text: name, hint: 'topic' })), ...plain, ...calls([...functions.map(({ name }) => name), ...builtIns], 'function')];
    },
  };
}

function sampleOf({ least, most, example }) {
  if (!(least < most)) return example;
  const [low, high] = [least, most].map((number) => (most - least < Math.abs(most) / 50 ? String(Number(number.toPrecision(5))) : formatNumber(number)));
  return `${low} to ${high}`;
}

/** examplesFor writes queries that work on a topic as it is. */
function examplesFor(topic) {
  const numbers = topic?.fields.filter(({ path, least, most }) => least < most && !/(^|[._])(id|seq|lat|lon|lng|time)$/i.test(path)) ?? [];
  if (!numbers.length) return topic ? [{ title: 'Every event', query: `FROM ${topic.name}` }] : [];
  const [first, second = first] = numbers;
  const round = (number) => Number(number.toPrecision(2));
  const between = ({ least, most }, part) => round(least + (most - least) * part);
  const from = `FROM ${topic.name}\n`;
  return [
    { title: 'An exact limit', query: `${from}WHERE ${first.path} <= ${between(first, 0.25)}` },
    { title: 'A vague wish', query: `${from}WHERE ${second.path} ~= ${between(second, 0.5)} +- ${round((second.most - second.least) / 8)}` },
    { title: 'The best few', query: `${from}TOP 3 BY ${second.path} PER 1h` },
  ];
}

function glossaryCard(editor, topics, terms, topicsFor) {
  const word = (style, text, title, ...content) => h(`button.${style}`, { type: 'button', title, onclick: () => editor.insertWord(text) }, content);
  const choice = h('select.input.topic', { 'aria-label': 'Topic', onchange: showFields }, topics.map(({ name }) => h('option', { value: name }, name)));
  const list = h('ul.fields');
  const source = h('p.muted.small');

  function showFields() {
    const { name, fields, sampled } = topics[choice.selectedIndex];
    fill(list, fields.map((field) => h('li', word('word', field.path, `Insert ${field.path}`,
      h('span.clip.mono', field.path),
      h('span.type', field.types.join(' or '), field.list && ' list', field.events < sampled && `, in ${Math.round(100 * field.events / sampled)}%`),
      h('span.clip.muted', sampleOf(field))))));
    fill(source, sampled ? `From the last ${plural(sampled, 'event')}.` : `The events on ${name} are too large to sample.`);
  }

  let followed;
  return {
    element: h('section.card.glossary', { hidden: !topics.length && !terms.length },
      topics.length > 0 && [h('header', h('h2', 'Fields'), choice), list, source],
      terms.length > 0 && [h('header', h('h2', 'Terms')), h('div.row', terms.slice(0, mostTermsShown).map(({ name, shape }) => word('chip.mono', `IS ${name}`, shape, name)))]),
    /** update turns to the query's topic when that changes, and otherwise leaves the user's choice. */
    update() {
      const topic = topicsFor(editor.value)[0] ?? followed ?? topics[0];
      if (topic === followed) return;
      followed = topic;
      choice.value = topic.name;
      showFields();
    },
  };
}
