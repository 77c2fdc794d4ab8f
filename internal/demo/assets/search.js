// The visitor's search: a wish, the query that it makes, and its place on the server.

import { get, optional, put, remove } from '../console/api.js';

export const searchID = 'my-flat';
export const channelID = 'flat-hunter';

const route = `v1/subscriptions/${searchID}`;

/** A wish has place (or none), size, rent and grocery. */
export function queryOf({ place, size, rent, grocery }) {
  const tests = [
    place && `distance(point(lat, lon),\n    point(${place.lat}, ${place.lon})) IS near`,
    `size ~= ${size} +- ${Math.round(size / 2)}`,
    `rent <= ${rent}`,
    grocery && 'grocery.metres IS close',
  ];
  return `FROM listings\nWHERE ${tests.filter(Boolean).join('\n  AND ')}`;
}

/** wishOf returns undefined for a query that the form did not write. */
export function wishOf(query) {
  const [, lat, lon] = query.match(/point\((-?[\d.]+), (-?[\d.]+)\)/) ?? [];
  const wish = {
    place: lat && { lat: Number(lat), lon: Number(lon) },
    size: Number(query.match(/size ~= (\d+)/)?.[1]),
    rent: Number(query.match(/rent <= (\d+)/)?.[1]),
    grocery: query.includes('IS close'),
  };
  return queryOf(wish) === query ? wish : undefined;
}

/** findSaved returns the query and the address of the saved search, if there is one. */
export async function findSaved() {
  const saved = await optional(get(route));
  return saved && { query: saved.query ?? '', address: (await optional(get(`v1/channels/${channelID}`)))?.email?.to };
}

export async function save(query, address) {
  await put(`v1/channels/${channelID}`, address ? { email: { to: address } } : {});
  await put(route, { query, channel: channelID });
  return { query, address };
}

/** forget erases the search and its matches. */
export const forget = () => optional(remove(`v1/channels/${channelID}`));
