// The address names a page and what it shows: #/feed/cheap, or #/tune/close?subscription=cheap.

export function linkTo(page, id, parameters) {
  return `#/${page}${id ? `/${encodeURIComponent(id)}` : ''}${parameters ? `?${new URLSearchParams(parameters)}` : ''}`;
}

export function currentPlace() {
  const [route, search] = location.hash.slice('#/'.length).split('?');
  const [page, id = ''] = route.split('/');
  // Unlike decodeURIComponent, this takes a stray % as it is.
  return { page, id: new URLSearchParams(`id=${id}`).get('id'), parameters: new URLSearchParams(search) };
}

/** redirect goes on to a link, and leaves no entry in the history. The page that it leaves is never shown. */
export function redirect(link) {
  location.replace(link);
  return new Promise(() => {});
}
