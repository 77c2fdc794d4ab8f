// The page for writing a search, trying it on stored events and saving it.

import { get, optional, path, put, remove } from './api.js';
import { createBacktest } from './backtest.js';
import { createChannelForm } from './channel.js';
import { field, fill, h, icon, notice } from './dom.js';
import { createEditor } from './editor.js';
import { loadGlossary } from './glossary.js';
import { linkTo } from './place.js';
import { searchOf, searchText } from './syntax.js';
import { complaint, poll, submitting, warningsOf } from './work.js';

export async function subscribePage({ id, memory, picker, signal, showAgain }) {
  let [saved, glossary] = await Promise.all([id ? get(path`v1/subscriptions/${id}`, { signal }) : undefined, loadGlossary(signal)]);
  const examples = glossary.examples();
  const editor = createEditor({
    value: saved ? searchText(saved) : memory.draft ?? '',
    label: 'Query',
    placeholder: examples[0]?.query ?? 'FROM listings\nWHERE rent <= 1000 AND size ~= 75 +- 15',
    words: (afterIs) => glossary.words(editor.value, afterIs),
    onChange() {
      if (!saved) memory.draft = editor.value;
      fill(outcome);
      refresh(300);
    },
  });
  const backtest = createBacktest(editor, { hasEvents: glossary.topics.length > 0, signal });
  const fields = glossary.card(editor);
  const starters = h('div.row', h('span.muted.small', 'Start from'),
    examples.map(({ title, query }) => h('button.button.small', { type: 'button', onclick: () => editor.replace(query) }, title)));
  const name = h('input.input', {
    name: 'id', required: true, maxlength: 128, pattern: '[\\w\\-.:@]+', title: 'Letters, digits and _ - . : @', placeholder: 'my-search', autocomplete: 'off', autocapitalize: 'off',
  });
  const channel = await createChannelForm(saved, signal);
  const outcome = h('div.stack.tight', { role: 'status' }, memory.outcome);
  memory.outcome = undefined;

  function refresh(delay) {
    starters.hidden = editor.value !== '' || !examples.length;
    fields.update();
    backtest.update(delay);
  }

  const store = (subscription, changes) => put(path`v1/subscriptions/${subscription}`, { expires: saved?.expires, topics: saved?.topics, paused: saved?.paused, ...changes });

  async function save() {
    const target = id || name.value;
    if (!id && await optional(get(path`v1/subscriptions/${target}`))) {
      fill(outcome, notice('danger', 'There is already a subscription named ', h('a', { href: linkTo('subscribe', target) }, target), '. Choose another name.'));
      return;
    }
    await channel.prepare(target, glossary.callsFunctions(editor.value));
    saved = await store(target, { ...searchOf(editor.value), channel: channel.name || undefined });
    const pushing = await channel.save(saved.channel).catch((error) => notice('danger', `The search is saved, but its channel is not: ${error.message}`));
    const report = [notice('good', 'Saved. It applies to every event from now on. ', h('a', { href: linkTo('feed', target) }, 'Watch its feed')), pushing, warningsOf(saved)];
    picker.reload();
    if (id) {
      fill(outcome, report);
    } else {
      Object.assign(memory, { draft: '', outcome: report });
      location.hash = linkTo('subscribe', target);
    }
  }

  function fail(error) {
    if (error.line) {
      editor.showMistake(error);
      editor.focus();
    }
    fill(outcome, error.line ? notice('danger', 'Not saved, as the query has a mistake.') : complaint(error));
  }

  const pause = h('button.button.quiet', {
    type: 'button',
    onclick: submitting(async () => {
      saved = await store(id, { query: saved.query, pattern: saved.pattern, channel: saved.channel, paused: !saved.paused });
      showPaused();
      picker.reload();
    }, fail),
  });
  const paused = h('span.badge.warning', 'paused');
  function showPaused() {
    fill(pause, saved?.paused ? [icon('play'), 'Resume'] : [icon('pause'), 'Pause']);
    paused.hidden = !saved?.paused;
  }

  const erase = submitting(async () => {
    if (!await confirmDeletion(id)) return;
    await remove(path`v1/subscriptions/${id}`);
    picker.reload();
    memory.outcome = notice('good', `Deleted ${id}.`);
    location.hash = linkTo('subscribe');
  }, fail);

  // Someone who has just published a first event should see its fields, unless that would cost them an edit.
  if (!id && !glossary.topics.length) {
    poll(signal, 2000, async () => {
      const { items } = await get('v1/topics', { parameters: { limit: 1 }, signal });
      if (items.length && !editor.value && !name.value) showAgain();
    }, () => {});
  }

  showPaused();
  refresh();
  return h('form.stack', { onsubmit: submitting(save, fail) },
    h('div.heading',
      h('div', h('div.row', h('h1', id || 'New subscription'), paused), h('p.muted', id ? 'Change the search, and see what it would have found.' : 'Say what you want to hear about, exactly or roughly.')),
      id && h('div.row', pause, h('button.button.quiet', { type: 'button', onclick: erase }, 'Delete'), h('a.button', { href: linkTo('feed', id) }, icon('bell'), 'Feed'))),
    h('div.composer',
      h('div.stack', h('section.stack.tight.query', editor.element, starters), backtest.element),
      h('div.stack',
        h('section.card.stack.saving', !id && field('Name', name), channel.element, h('button.button.primary', { title: 'Ctrl+Enter' }, id ? 'Save changes' : 'Subscribe'), outcome),
        fields.element)));
}

function confirmDeletion(id) {
  return new Promise((resolve) => {
    const button = (style, label) => h(`button.button${style}`, { onclick: () => dialog.close(label) }, label);
    const onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === 'Delete');
    };
    const dialog = h('dialog.card.question', { 'aria-label': `Delete ${id}?`, onclose }, h('div.stack',
      h('div.stack.tight', h('h2', `Delete ${id}?`), h('p.muted', 'It stops matching at once. What it has delivered stays in its channel.')),
      h('div.row', button('.push', 'Keep it'), button('.danger', 'Delete'))));
    document.body.append(dialog);
    dialog.showModal();
  });
}
