// Calls the server's public API.

/** root is where the server is, which behind a proxy may be a folder. */
export const root = new URL('..', import.meta.url);

const tokenKey = 'hark.token';

/** session says who is calling. It fires "unauthorized" when the server refuses the token. */
export const session = Object.assign(new EventTarget(), {
  token: sessionStorage.getItem(tokenKey) ?? '',
  // An admin may act for another owner than its own.
  owner: '',
});

/** setToken keeps a token for this tab, or forgets it when given none. */
export function setToken(token = '') {
  Object.assign(session, { token, owner: '' });
  if (token) sessionStorage.setItem(tokenKey, token);
  else sessionStorage.removeItem(tokenKey);
}

/** A Problem is a refusal, with status, code, and for a query line and column. Status 0 means no answer. */
export class Problem extends Error {
  constructor({ detail, status, code, line, column }) {
    super(detail);
    Object.assign(this, { status, code, line, column });
  }
}

/** path`v1/channels/${id}` escapes what is put in. */
export function path(texts, ...values) {
  return String.raw({ raw: texts }, ...values.map(encodeURIComponent));
}

/** send returns a successful Response, or throws a Problem. Parameters without a value are left out. */
export async function send(method, route, { parameters, body, headers, signal } = {}) {
  const url = new URL(route.replace(/^\//, ''), root);
  for (const [name, value] of Object.entries({ owner: session.owner, ...parameters })) {
    if (value !== undefined && value !== '') url.searchParams.set(name, value);
  }
  const response = await fetch(url, {
    method,
    signal,
    body: body && JSON.stringify(body),
    headers: { ...headers, ...(session.token && { Authorization: `Bearer ${session.token}` }) },
  }).catch(() => {
    signal?.throwIfAborted();
    throw new Problem({ status: 0, detail: 'the server cannot be reached' });
  });
  if (response.ok) return response;
  if (response.status === 401) session.dispatchEvent(new Event('unauthorized'));
  const problem = await response.json().catch(() => ({}));
  throw new Problem({ detail: `the server answered ${response.status}`, ...problem, status: response.status });
}

/** parse is JSON.parse that keeps the digits of a 64-bit id in users' JSON, where the browser can. */
export function parse(text) {
  if (!JSON.rawJSON || !/[:,[]\s*-?\d{16}/.test(text)) return JSON.parse(text);
  return withOwnNumbers(JSON.parse(text, (_, value, { source }) => (/^-?\d+$/.test(source) && !Number.isSafeInteger(value) ? JSON.rawJSON(source) : value)));
}

const usersKeys = new Set(['event', 'bindings', 'pattern']);

/** withOwnNumbers makes numbers again of the server's own figures, such as a score, since pages reckon with those. */
function withOwnNumbers(value) {
  if (JSON.isRawJSON(value)) return Number(value.rawJSON);
  if (typeof value !== 'object' || value === null) return value;
  for (const key of Object.keys(value)) {
    if (!usersKeys.has(key)) value[key] = withOwnNumbers(value[key]);
  }
  return value;
}

async function call(method, route, options) {
  const text = await (await send(method, route, options)).text();
  options?.signal?.throwIfAborted();
  return text ? parse(text) : undefined;
}

// Each of these returns the answer's JSON. The options are parameters and signal.
export const get = (route, options) => call('GET', route, options);
export const remove = (route, options) => call('DELETE', route, options);
export const put = (route, body, options) => call('PUT', route, { ...options, body });
export const post = (route, body, options) => call('POST', route, { ...options, body });

/** optional gives undefined for what this server does not have, or this token may not see. */
export function optional(answer) {
  return answer.catch((error) => {
    if (error.status !== 404 && error.status !== 403) throw error;
  });
}
