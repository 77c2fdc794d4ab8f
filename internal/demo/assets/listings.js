// Keeps the latest listings, each with the degree that the server gives it for the form as it stands.

import { get, post } from '../console/api.js';
import { latestOnly, poll } from '../console/work.js';
import { queryOf } from './search.js';

const kept = 500;
// A backtest goes through the very latest events, and more may have come since we looked.
const margin = 100;

/** backtest returns those of the latest events that a query gives any degree above 0. */
async function backtest(query, events, signal) {
  return (await post('v1/backtest', { query, events, samples: events, min_degree: 0.000001 }, { signal })).samples;
}

export function createListings(page) {
  let after;
  let listings = [];

  async function grade(wanted, signal) {
    const { wish, vocabulary } = page;
    if (!wanted.length) return;
    const found = await backtest(queryOf(wish), Math.min(after - wanted[0].seq + margin + 2 * Math.ceil(page.rate), 10_000), signal);
    if (wish !== page.wish || vocabulary !== page.vocabulary) return;
    const degrees = new Map(found.map(({ seq, degree }) => [seq, degree]));
    for (const listing of wanted) listing.degree = degrees.get(listing.seq) ?? 0;
    page.change('listings', listings.filter(({ degree }) => degree !== undefined));
  }

  async function fetchNew() {
    if (after !== undefined) {
      const { events, next } = await get('v1/events', { parameters: { after, limit: kept } });
      after = next;
      if (events.length < kept) return events.filter(({ topic }) => topic === 'listings').map((event) => ({ ...event, fresh: true }));
    }
    // This is the start, or the tab has slept.
    const latest = await backtest('FROM listings', kept);
    after = latest.at(-1)?.seq ?? after;
    listings = [];
    return latest;
  }

  poll(page.signal, 350, async () => {
    const fetched = await fetchNew();
    listings = [...listings, ...fetched.map(({ seq, event, fresh }) => ({ seq, event, fresh }))].slice(-kept);
    await grade(listings.filter(({ degree }) => degree === undefined));
  }, page.report);

  const regrade = latestOnly(page.signal, (signal) => grade(listings, signal), page.report);
  page.on(['wish', 'vocabulary'], () => regrade(30));
}

/** standing says what a degree means under a cut. */
export const standing = (degree, cut) => (degree === 0 ? 'miss' : degree < cut ? 'almost' : 'match');
