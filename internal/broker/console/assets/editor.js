// A query editor: a plain textarea over a coloured copy of its text, with mistakes in place and completion.

import { fill, h, notice, set } from './dom.js';
import { sentence } from './format.js';
import { highlight, offsetOf, tokenize } from './syntax.js';

const mostChoices = 7;

/** createEditor calls onChange after each edit. Words returns what can be completed, each with text and a hint. */
export function createEditor({ value, label, placeholder, onChange, words = () => [] }) {
  const copy = h('pre', { 'aria-hidden': 'true' });
  const menu = h('ul.choices', { id: 'choices', role: 'listbox', 'aria-label': 'Completions', hidden: true });
  const message = h('div', { id: 'mistake' });
  const input = h('textarea', {
    name: 'query', placeholder, spellcheck: 'false', autocapitalize: 'off', autocomplete: 'off', autocorrect: 'off',
    'aria-label': label, 'aria-describedby': 'mistake', 'aria-autocomplete': 'list', 'aria-controls': 'choices',
    onkeydown, onblur: () => offer([]), onclick: () => offer([]),
    oninput(event) {
      paint();
      suggest(event.inputType === 'insertText' && event.data?.length === 1);
      onChange();
    },
  }, value);
  const box = h('div.editor', copy, input, menu);
  let [choices, active, wordStart] = [[], 0, 0];

  // The line end keeps an empty last line as high as it is in the textarea.
  const paint = (mistake) => fill(copy, highlight(input.value, mistake), '\n');

  function suggest(typed) {
    const word = typed && tokenize(input.value.slice(0, input.selectionStart).slice(-2000)).at(-1);
    if (!word || !['name', 'term', 'keyword'].includes(word.kind) || /^\w/.test(input.value.slice(input.selectionStart))) return offer([]);
    const start = word.text.toLowerCase();
    const fitting = words(word.kind === 'term').filter(({ text }) => text.toLowerCase().startsWith(start));
    wordStart = input.selectionStart - word.text.length;
    // A whole word needs no help, and Enter should then start a line.
    return offer(fitting.some(({ text }) => text.toLowerCase() === start) ? [] : fitting.slice(0, mostChoices));
  }

  function offer(fitting, chosen = 0) {
    [choices, active] = [fitting, chosen];
    fill(menu, choices.map(({ text, hint }, i) => h('li', {
      id: `choice-${i}`, role: 'option', 'aria-selected': String(i === active),
      onpointerdown(event) {
        event.preventDefault();
        accept(i);
      },
    }, h('span.clip.mono', text), h('span.clip.muted.small', hint))));
    menu.hidden = !choices.length;
    set(input, { 'aria-activedescendant': !menu.hidden && `choice-${active}` });
    if (menu.hidden) return;
    const mark = h('span', '|');
    fill(copy, input.value.slice(0, wordStart), mark);
    set(menu, { style: { left: `${Math.max(0, Math.min(mark.offsetLeft - 12, box.clientWidth - menu.offsetWidth))}px`, top: `${mark.offsetTop + mark.offsetHeight + 6}px` } });
    paint();
  }

  function accept(index) {
    input.setSelectionRange(wordStart, input.selectionEnd);
    insert(choices[index].text);
    offer([]);
  }

  function onkeydown(event) {
    if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) input.form?.requestSubmit();
    else if (!choices.length || event.isComposing) return;
    else if (event.key === 'Enter' || event.key === 'Tab') accept(active);
    else if (event.key === 'ArrowDown') offer(choices, (active + 1) % choices.length);
    else if (event.key === 'ArrowUp') offer(choices, (active + choices.length - 1) % choices.length);
    else if (event.key === 'Escape') offer([]);
    else {
      if (event.key.startsWith('Arrow')) offer([]);
      return;
    }
    event.preventDefault();
  }

  // No newer way to edit a textarea can be undone.
  function insert(text) {
    input.focus();
    document.execCommand('insertText', false, text);
  }

  paint();
  input.setSelectionRange(value.length, value.length);
  return {
    element: h('div.stack.tight', box, message),
    get value() { return input.value; },
    focus: () => input.focus(),
    replace(text) {
      input.select();
      insert(text);
    },
    insertWord: (word) => insert(`${/[^\s(]$/.test(input.value.slice(0, input.selectionStart)) ? ' ' : ''}${word} `),
    /** showMistake marks a Problem's place, and says what is wrong. Without one it clears the last. */
    showMistake(problem) {
      paint(problem?.line ? offsetOf(input.value, problem.line, problem.column) : -1);
      input.ariaInvalid = problem ? 'true' : null;
      fill(message, problem && notice('danger', sentence(problem.message.split('\n')[0].replace(/^(line )?\d+(:|, column )\d+: /, ''))));
    },
  };
}
