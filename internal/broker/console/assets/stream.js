// Follows server-sent events. Unlike EventSource, it can send the token in a header.

import { parse, Problem, send } from './api.js';

const longestPause = 10_000;

/** sleep ends early when the signal is aborted. */
export function sleep(milliseconds, signal) {
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', wake);
      resolve();
    };
    const timer = setTimeout(wake, signal?.aborted ? 0 : milliseconds);
    signal?.addEventListener('abort', wake);
  });
}

/**
 * follow reads a feed or a watch until the signal is aborted or the server refuses it, and resumes after a break.
 * onNotifications gets them in batches, oldest first. onState hears 'live', 'reconnecting', or 'ended' and a Problem.
 * onGap says that retention has taken some.
 */
export async function follow(route, { parameters, signal, onNotifications, onState, onGap }) {
  const headers = { Accept: 'text/event-stream' };
  for (let pause = 500; !signal?.aborted; pause = Math.min(2 * pause, longestPause)) {
    try {
      const response = await send('GET', route, { parameters, headers, signal });
      onState?.('live');
      for await (const events of batchesOf(response.body)) {
        pause = 500;
        const notifications = events.filter(({ event, data }) => !event && data).map(({ data }) => parse(data));
        if (events.some(({ event }) => event === 'gap')) onGap?.();
        if (notifications.length) onNotifications(notifications);
        const id = events.findLast((event) => event.id)?.id;
        if (id) headers['Last-Event-ID'] = id;
      }
    } catch (error) {
      // A stream's own problem event needs no handling: the next request is refused for the same reason.
      if (error instanceof Problem && error.status >= 400 && error.status < 500 && error.status !== 429) {
        onState?.('ended', error);
        return;
      }
    }
    if (!signal?.aborted) onState?.('reconnecting');
    await sleep(pause, signal);
  }
}

/** batchesOf yields the events that each read completes. This server puts an event's data on one line. */
async function* batchesOf(body) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = '';
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const blocks = (rest + read.value).split('\n\n');
    rest = blocks.pop();
    yield blocks.map((block) => Object.fromEntries(block.split('\n').map((line) => {
      const colon = line.indexOf(':');
      return [line.slice(0, colon), line.slice(colon + 2)];
    })));
  }
}
