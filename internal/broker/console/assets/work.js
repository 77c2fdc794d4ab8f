// Timing and failure of the requests that pages make.

import { empty, h, notice } from './dom.js';
import { sentence } from './format.js';
import { sleep } from './stream.js';

/** failure stands in for a page or a part that could not be loaded. */
export function failure(error, retry) {
  if (error.status === undefined && error.name !== 'AbortError') reportError(error);
  const title = { 0: 'No answer', 403: 'Not allowed', 404: 'Not found', 410: 'No longer kept' }[error.status] ?? 'That did not work';
  return empty('alert', title, `${sentence(error.message)}.`, retry && error.status !== 404 && h('button.button', { onclick: retry }, 'Try again'));
}

export const complaint = (error) => notice('danger', sentence(error.message));

export const warningsOf = (answer) => (answer?.warnings ?? []).map(({ message }) => notice('warning', sentence(message)));

/**
 * latestOnly returns a function that runs job(signal) after a delay. Each call aborts the run before it,
 * so that a slow answer never overwrites a newer one.
 */
export function latestOnly(signal, job, onError) {
  let run = new AbortController();
  return async (delay = 0) => {
    run.abort();
    run = new AbortController();
    const own = AbortSignal.any([signal, run.signal]);
    try {
      await sleep(delay, own);
      if (!own.aborted) await job(own);
    } catch (error) {
      if (!own.aborted) onError(error);
    }
  };
}

/** poll runs a job now, and again an interval after each run. A hidden tab asks the server nothing. */
export async function poll(signal, interval, job, onError) {
  while (!signal.aborted) {
    try {
      if (!document.hidden) await job();
    } catch (error) {
      if (!signal.aborted) onError(error);
    }
    await sleep(interval, signal);
  }
}

/** submitting makes a listener that runs a job, ignores repeats meanwhile, and reports a failure. */
export function submitting(job, onError) {
  let running = false;
  return async (event) => {
    event.preventDefault();
    if (running) return;
    running = true;
    await job().catch(onError);
    running = false;
  };
}
