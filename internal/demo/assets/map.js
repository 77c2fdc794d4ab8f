// The map: listings as they come, coloured by degree, and what "near" and "close" reach.

import { fill, h, set, svg } from '../console/dom.js';
import { formatCount } from '../console/format.js';
import { standing } from './listings.js';
import { apart, drawGround, groceryMark, height, width } from './town.js';
import { reachOf } from './tuner.js';

const clamp = (value, most) => Math.max(0, Math.min(value, most));
const isPlaced = ({ event }) => Number.isFinite(event.lat) && Number.isFinite(event.lon);
const moveTo = (element, { x, y }) => set(element, { transform: `translate(${x} ${y})` });

export function createMap(page) {
  const { town } = page;
  const shops = town.groceries.map(town.project);
  const halos = shops.map(({ x, y }) => svg('circle', { cx: x, cy: y }));
  const closeness = svg('g.halos', halos);
  const nearness = svg('circle.nearness');
  const layers = { miss: svg('g.miss'), almost: svg('g.almost'), match: svg('g.match') };
  const walk = svg('line.walk');
  const marker = svg('g.marker', svg('circle', { r: 14 }));
  const pin = svg('g.pin', svg('g', svg('circle.grip', { cy: -18, r: 24 }), svg('path', { d: 'M0 0C-4-9-11-14-11-22a11 11 0 0 1 22 0C11-14 4-9 0 0' }), svg('circle', { cy: -22, r: 4 })));
  const drawing = svg('svg.live', { viewBox: `0 0 ${width} ${height}`, 'aria-hidden': 'true' },
    closeness, nearness, layers.miss, layers.almost, walk,
    layers.match,
    shops.map((shop, i) => svg('g', svg('title', town.groceries[i].name), groceryMark(shop))),
    town.districts.map((district) => {
      const { x, y } = town.project(district);
      return svg('text.district-name', { x, y: y + 17 }, district.name);
    }),
    marker, pin);

  function showWish() {
    const { wish: { place, grocery }, vocabulary } = page;
    halos.forEach((halo) => set(halo, { r: grocery ? town.pixels(reachOf(vocabulary, 'close')) : 0 }));
    for (const element of [pin, nearness]) set(place ? moveTo(element, town.project(place)) : element, { display: !place && 'none' });
    set(nearness, { r: town.pixels(reachOf(vocabulary, 'near')) });
  }

  const tally = h('span.muted.tally');
  let dots = new Map();
  function showListings() {
    const before = dots;
    dots = new Map(page.listings.filter(isPlaced).map((listing) => [listing, before.get(listing) ?? newDot(listing)]));
    before.forEach((dot, listing) => dots.has(listing) || dot.remove());
    const { cut } = page.vocabulary;
    dots.forEach((dot, { degree }) => {
      const layer = layers[standing(degree, cut)];
      if (dot.parentNode !== layer) layer.append(dot);
      dot.style.setProperty('--degree', degree);
    });
    const matches = page.listings.filter(({ degree }) => standing(degree, cut) === 'match');
    fill(tally, h('strong', formatCount(matches.length)), ` of the last ${formatCount(page.listings.length)} fit`);
  }

  function newDot(listing) {
    const ripple = listing.fresh && svg('circle.ripple', { r: 20, onanimationend: () => ripple.remove() });
    return moveTo(svg('g.listing', ripple, svg('circle.dot', { r: 1 })), town.project(listing.event));
  }

  function showPicked() {
    const spot = page.picked && isPlaced(page.picked) && town.project(page.picked.event);
    const shop = spot && page.wish.grocery && shops[town.groceries.findIndex(({ name }) => name === page.picked.event.grocery?.name)];
    set(spot ? moveTo(marker, spot) : marker, { display: !spot && 'none' });
    set(walk, shop ? { x1: spot.x, y1: spot.y, x2: shop.x, y2: shop.y, display: false } : { display: 'none' });
  }

  const pointOf = ({ clientX, clientY }) => new DOMPoint(clientX, clientY).matrixTransform(drawing.getScreenCTM().inverse());
  const pick = (listing) => listing && page.change('picked', { ...listing, byHand: true });

  // Dots are small, so a click takes the nearest, and a match is easier to hit.
  function onclick(event) {
    if (pin.contains(event.target)) return;
    const gap = (listing) => apart(pointOf(event), town.project(listing.event)) - 8 * listing.degree;
    pick([...dots.keys()].sort((a, b) => gap(a) - gap(b))[0]);
  }

  // An arrow goes to the nearest listing that lies its way.
  function onkeydown(event) {
    const way = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    if (!way || event.altKey || event.metaKey) return;
    event.preventDefault();
    const from = page.picked && isPlaced(page.picked) ? town.project(page.picked.event) : { x: width / 2, y: height / 2 };
    const ahead = [...dots.keys()].map((listing) => {
      const to = town.project(listing.event);
      return { listing, gap: apart(from, to), lead: (to.x - from.x) * way[0] + (to.y - from.y) * way[1] };
    });
    pick(ahead.filter(({ gap, lead }) => lead > 0.7 * gap).sort((a, b) => a.gap - b.gap)[0]?.listing);
  }

  let grip;
  set(pin, {
    onpointerdown(event) {
      const [finger, tip] = [pointOf(event), town.project(page.wish.place)];
      grip = { x: tip.x - finger.x, y: tip.y - finger.y };
      pin.setPointerCapture(event.pointerId);
    },
    onpointermove(event) {
      if (!pin.hasPointerCapture(event.pointerId)) return;
      const { x, y } = pointOf(event);
      page.change('wish', { ...page.wish, place: town.unproject({ x: clamp(x + grip.x, width), y: clamp(y + grip.y, height) }) });
    },
    // A finger on the pin must not scroll the page, and touch-action does not reach into a drawing.
    ontouchstart: (event) => event.preventDefault(),
  });

  page.on(['wish', 'vocabulary'], showWish);
  page.on(['listings'], showListings);
  page.on(['picked', 'wish'], showPicked);
  showWish();
  showPicked();
  return h('section.card.town', { 'aria-labelledby': 'map-title' },
    h('header', h('h2', { id: 'map-title' }, 'New listings'), h('span.badge.good.live', 'live'), tally),
    h('div.map', {
      tabindex: 0, role: 'application', 'aria-label': `Map of ${town.name}. The arrow keys go from listing to listing.`, onclick, onkeydown,
    }, drawGround(town), drawing),
    legend());
}

function legend() {
  const key = (text, ...marks) => h('li', svg('svg', { viewBox: '-10 -10 20 20', 'aria-hidden': 'true' }, marks), text);
  const dot = (kind, degree) => svg(`g.${kind}`, { style: { '--degree': degree } }, svg('circle.dot', { r: 1 }));
  return h('ul.legend.muted.small',
    key('Best', dot('match', 1)), key('Good enough', dot('match', 0.5)), key('Near miss', dot('almost', 0.3)), key('Miss', dot('miss', 0)),
    key('Grocery', groceryMark()), key('Close', svg('g.halos', svg('circle', { r: 9 }))), key('Near: drag the pin', svg('circle.nearness', { r: 8 })));
}
