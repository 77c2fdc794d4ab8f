// Just enough of the language to colour a query and find its parts. Only the server judges whether it is right.

import { h } from './dom.js';

export const keywords = ('FROM WHERE AND OR NOT IS IN LIKE ILIKE MATCHES CONTAINS BETWEEN EXISTS ANY NULL TRUE FALSE VERY SOMEWHAT MIN DEGREE '
  + 'TOP DISTINCT LATEST BY ASC DESC HALF LIFE PER EVERY AT EVENTS ONCE UNTIL FOR AS TIMESTAMP DATE').split(' ');

// Fields often have these names, so only their capitals count as keywords.
const everyday = new Set(['date', 'timestamp', 'at', 'min', 'degree', 'life', 'half', 'events', 'latest']);

const name = /(?:`(?:[^`]|``)*`|[\p{L}\p{M}\p{N}_@$?]+)/u.source;
const lexeme = new RegExp([
  /(?<space>\s+)|(?<comment>--.*)|(?<text>'(?:[^']|'')*'?|"(?:[^"]|"")*"?)/.source,
  /(?<number>\d+(?:\.\d+)?(?:e[+-]?\d+)?[a-z]*)/.source,
  `(?<name>${name}(?:\\.${name})*)`,
  /(?<sign>~=|[^])/.source,
].join('|'), 'gu');

/** tokenize returns tokens that together spell the source. A keyword's word is in capitals. */
export function tokenize(source) {
  const tokens = [...source.matchAll(lexeme)].map((found) => (
    { kind: Object.keys(found.groups).find((kind) => found.groups[kind] !== undefined), text: found[0], start: found.index }));
  tokens.forEach((token, i) => {
    if (token.kind !== 'name') return;
    const word = token.text.toUpperCase();
    if (keywords.includes(word) && !everyday.has(token.text)) Object.assign(token, { kind: 'keyword', word });
    else if (tokens[i + 1]?.text === '(') token.kind = 'call';
  });
  solid(tokens).forEach((token, i, all) => {
    if (token.kind === 'name' && introducesTerm(all, i)) token.kind = 'term';
  });
  return tokens;
}

const solid = (tokens) => tokens.filter(({ kind }) => kind !== 'space' && kind !== 'comment');

/** introducesTerm returns the IS or ~= that leads to a place, past any hedges. */
function introducesTerm(tokens, place) {
  const before = tokens.slice(Math.max(0, place - 10), place).findLast(({ word }) => !['NOT', 'VERY', 'SOMEWHAT'].includes(word));
  return before?.word === 'IS' || before?.text === '~=' ? before : undefined;
}

// A query may have a megabyte, which would be a great many elements.
const mostColoured = 20_000;

/** highlight returns the source as coloured nodes. The token at the offset of a mistake is marked. */
export function highlight(source, mistake = -1) {
  const nodes = tokenize(source.slice(0, mostColoured)).map(({ kind, text, start }) => {
    const wrong = start <= mistake && mistake < start + text.length;
    return kind === 'space' && !wrong ? text : h(`span.${kind}-token`, { class: wrong && 'mistake' }, text);
  });
  return [nodes, source.slice(mostColoured), mistake >= source.length && h('span.mistake.missing', ' ')];
}

/** offsetOf turns the server's line and column, which count characters from 1, into an index. */
export function offsetOf(source, line, column) {
  const lines = source.split('\n');
  const before = lines.slice(0, line - 1).reduce((length, text) => length + text.length + 1, 0);
  return before + [...lines[line - 1] ?? ''].slice(0, column - 1).join('').length;
}

/** searchText and searchOf convert between an editor's text and a query or EventBridge pattern. */
export const searchText = ({ query, pattern }) => query ?? JSON.stringify(pattern, null, 2);
export const searchOf = (text) => (text.trimStart().startsWith('{') ? { pattern: text } : { query: text });

/** brief is the telling part of a search, for a list. */
export const brief = (search) => searchText(search).slice(0, 200).replace(/^\s*FROM\s+\S+\s+(WHERE\s)?(?=\S)/i, '');

const topicPattern = /'(?:[^']|'')*'|"(?:[^"]|"")*"|[^\s,;]+/.source;
const fromClause = new RegExp(`^(?:\\s|--.*\\n)*FROM\\s+((?:${topicPattern})(?:\\s*,\\s*(?:${topicPattern}))*)`, 'i');

/** topicsOf returns the patterns of FROM, or undefined. */
export function topicsOf(source) {
  return source.match(fromClause)?.[1].match(new RegExp(topicPattern, 'g'))
    .map((text) => (/^['"]/.test(text) ? text.slice(1, -1).replaceAll(text[0] + text[0], text[0]) : text));
}

/** everyEvent returns a query for all that a search could see, given the topics that bind one without FROM. */
export function everyEvent(source, topics) {
  return `FROM ${(topicsOf(source) ?? topics ?? ['#']).map((pattern) => `'${pattern.replaceAll("'", "''")}'`).join(', ')}`;
}

export function fitsTopic(pattern, topic) {
  const [wanted, words] = [pattern.split('.'), topic.split('.')];
  const rest = { '#': 0, '>': 1 }[wanted.at(-1)];
  if (rest !== undefined) wanted.pop();
  return (rest === undefined ? words.length === wanted.length : words.length >= wanted.length + rest) && wanted.every((word, i) => word === '*' || word === words[i]);
}

/** namesIn returns the different tokens of a kind, such as name, call or term. */
export const namesIn = (source, kind) => [...new Set(tokenize(source.slice(0, mostColoured)).filter((token) => token.kind === kind).map(({ text }) => text))];

const numberAfter = (tokens, word) => tokens.findIndex((token, i) => token.text.toUpperCase() === word && tokens[i + 1]?.kind === 'number');

/** numberOf returns the number after a word such as TOP or DEGREE, or undefined if there is no such clause. */
export function numberOf(source, word) {
  const tokens = solid(tokenize(source));
  const place = numberAfter(tokens, word);
  return place < 0 ? undefined : Number(tokens[place + 1].text);
}

/** conditionOf returns a query's FROM and WHERE, without its cut, ranking and repeats. */
export function conditionOf(source) {
  const tokens = solid(tokenize(source));
  const ends = [numberAfter(tokens, 'DEGREE') - 1, numberAfter(tokens, 'TOP'), tokens.findIndex(({ word }, i) => word === 'ONCE' && tokens[i + 1]?.word === 'PER')];
  return source.slice(0, tokens[Math.min(...ends.filter((place) => place >= 0))]?.start);
}

/** subjectOf returns the expression that a query first tests with a term: "rent / size" in "rent / size IS cheap". */
export function subjectOf(source, term) {
  const tokens = solid(tokenize(source));
  const verb = introducesTerm(tokens, Math.max(0, tokens.findIndex(({ kind, text }) => kind === 'term' && text === term)));
  let start;
  for (let i = tokens.indexOf(verb) - 1, depth = 0; i >= 0; i--) {
    depth += { ')': 1, ']': 1, '(': -1, '[': -1 }[tokens[i].text] ?? 0;
    if (depth < 0 || (depth === 0 && ['WHERE', 'AND', 'OR', 'NOT', 'UNTIL'].includes(tokens[i].word))) break;
    start = tokens[i].start;
  }
  return start === undefined ? undefined : source.slice(start, verb.start).trim();
}
