// What a trial term or cut would change for one search, on a sample of events that holds still meanwhile.

import { post } from './api.js';
import { degreeRing, empty, fill, h, notice } from './dom.js';
import { createEditor } from './editor.js';
import { eventRow } from './events.js';
import { formatCount, plural } from './format.js';
import { everyEvent, namesIn, numberOf, searchOf, subjectOf } from './syntax.js';
import { askWhatIf } from './why.js';
import { complaint, failure, latestOnly } from './work.js';

// The sample is taken from the last events of the log. Trials look further back, since the log grows meanwhile.
const [sampleSize, sampleReach, trialReach] = [1000, 20_000, 50_000];
const mostRows = 6;

/** createEffect calls onValues with the sorted values that the search gives to the term, and their expression. */
export function createEffect({ term, query, origin, topics, words, signal, onValues }) {
  let sample;
  let trial = {};
  const body = h('div.stack');
  // On a narrow screen the card is out of sight of the graph, and this stands in for it.
  const gist = h('p.gist', { 'aria-hidden': 'true' });
  const element = h('section.card.effect', h('header', h('h2', 'The effect on recent events')), body);
  const editor = createEditor({
    value: query, label: 'Search to try it on', placeholder: `FROM listings WHERE rent ${term ? `IS ${term.name}` : '~= 1000'}`,
    words: (afterIs) => words(editor.value, afterIs),
    onChange() {
      sample = undefined;
      update(300);
    },
  });
  const backtest = (request, own) => post('v1/backtest', request, { signal: own });

  async function takeSample(text, own) {
    const all = everyEvent(text, topics);
    const { samples: events } = await backtest({ query: all, events: sampleReach, samples: sampleSize }, own);
    const times = events.map(({ time }) => Date.parse(time));
    const stretch = { events: trialReach, samples: 2 * sampleSize, ...(events.length && { since: new Date(Math.min(...times)), until: new Date(Math.max(...times) + 1) }) };
    const subject = term && subjectOf(text, term.name);
    const [before, scored] = await Promise.all([
      backtest({ ...searchOf(text), ...stretch }, own),
      // A digest of one event has that event's value as its score. Not every subject can be a score.
      subject && backtest({ query: `${all} TOP 1 BY ${subject} EVERY 1 EVENTS`, ...stretch }, own).catch(() => own.throwIfAborted()),
    ]);
    const seqs = new Set(events.map(({ seq }) => seq));
    const within = (result) => new Map(result.samples.filter(({ seq, cleared }) => seqs.has(seq) && !cleared).map((item) => [item.seq, item]));
    onValues(scored ? [...within(scored).values()].map(({ score }) => score).sort((a, b) => a - b) : [], subject);
    return { size: seqs.size, stretch, within, reached: before.events, before: within(before) };
  }

  const run = latestOnly(signal, async (own) => {
    const text = editor.value;
    if (!text.trim()) {
      editor.showMistake();
      settle(empty('search', 'Give it a search', `Write one${term ? ` that uses ${term.name}` : ''}, to see which recent events a change would let in or shut out.`));
      return;
    }
    const changed = Object.keys(trial).length > 0;
    const attempt = async () => changed && backtest({ ...searchOf(text), ...sample.stretch, ...trial }, own);
    sample ??= await takeSample(text, own);
    editor.showMistake();
    let after = await attempt();
    if (after && after.events < sample.reached) {
      sample = await takeSample(text, own);
      after = await attempt();
    }
    settle(report(text, after ? sample.within(after) : undefined));
  }, (error) => {
    const ofQuery = !sample && (error.status === 400 || error.status === 403);
    if (ofQuery) editor.showMistake(error);
    settle(ofQuery ? h('p.muted', 'The search has a mistake.') : error.status === 400 ? complaint(error) : failure(error, () => update()));
  });

  function update(delay) {
    element.dataset.state = 'running';
    run(delay);
  }

  function settle(content) {
    fill(body, content);
    fill(gist, body.querySelector('.estimate .figure')?.textContent);
    element.dataset.state = 'done';
  }

  function report(text, after) {
    const { size, before } = sample;
    if (!size) return empty('pulse', 'No recent events', 'None of the latest events is on this search’s topics.');
    const only = (these, those) => [...these.values()].filter(({ seq }) => !those.has(seq)).reverse();
    const [gained, lost] = after ? [only(after, before), only(before, after)] : [[], []];
    const rows = (title, style, items, lead) => items.length > 0 && h(`section.stack.tight.${style}`, h('h3', title), h('ul.events.brief', items.slice(0, gained.length && lost.length ? mostRows / 2 : mostRows).map((item) => eventRow(item, {
      named: namesIn(text, 'name'), lead: lead?.(item), onWhy: () => askWhatIf({ ...searchOf(text), ...trial }, item, signal),
    }))));
    return [
      h('div.estimate', { role: 'status' },
        h('div',
          h('strong.figure', after && [h('span.muted', formatCount(before.size), ' → ')], plural((after ?? before).size, 'match', 'matches')),
          h('p.muted', `among the last ${plural(size, 'event')}`))),
      term && !namesIn(text, 'term').includes(term.name) && notice('warning', `This search does not use ${term.name}.`),
      trial.min_degree !== undefined && numberOf(text, 'DEGREE') !== undefined && notice('warning', 'This search has its own MIN DEGREE, so the default cut does not touch it.'),
      rows(h('span.badge.good', `${formatCount(gained.length)} let in`), 'gained', gained),
      rows([h('span.badge.warning', `${formatCount(lost.length)} shut out`), h('span.small', ' with the degrees they had')], 'lost', lost, ({ degree }) => degreeRing(degree, true)),
      !gained.length && !lost.length && rows(after ? 'The same events match' : 'Matching now', 'kept', [...(after ?? before).values()].reverse()),
    ];
  }

  update();
  return {
    element,
    gist,
    searchCard: h('section.card', h('header', h('h2', 'The search to try it on'), origin && h('span.muted.clip', 'from ', origin)), editor.element),
    /** tryOut takes the terms and min_degree of a backtest. */
    tryOut(next) {
      trial = next;
      update(120);
    },
    /** startOver is for when the trial has become what is saved. */
    startOver() {
      [sample, trial] = [undefined, {}];
      update();
    },
  };
}
