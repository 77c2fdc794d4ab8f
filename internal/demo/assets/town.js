// Projects the town, and draws what never changes: streets, parks and the river.

import { svg } from '../console/dom.js';

export const width = 840;
export const height = 600;

const metresInADegree = 111_195;

export function createTown(data) {
  const { south_west: low, north_east: high } = data;
  const town = {
    ...data,
    /** pixels turns metres into the drawing's units. */
    pixels: (metres) => metres * height / ((high.lat - low.lat) * metresInADegree),
    project: ({ lat, lon }) => ({ x: width * (lon - low.lon) / (high.lon - low.lon), y: height * (high.lat - lat) / (high.lat - low.lat) }),
    unproject: ({ x, y }) => ({
      lat: Number((high.lat - y / height * (high.lat - low.lat)).toFixed(4)),
      lon: Number((low.lon + x / width * (high.lon - low.lon)).toFixed(4)),
    }),
    districtAt: (place) => data.districts.find(({ lat, lon }) => lat === place?.lat && lon === place?.lon),
  };
  return town;
}

const spell = (points) => points.map(({ x, y }) => `${x.toFixed(1)},${y.toFixed(1)}`).join(' ');
const between = (a, b, share = 0.5) => ({ x: a.x + (b.x - a.x) * share, y: a.y + (b.y - a.y) * share });
export const apart = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

/** smooth is a path that takes each point as the handle of a curve. */
function smooth(points, closed) {
  const all = closed ? [...points, ...points.slice(0, 2)] : points;
  const curves = all.slice(1, -1).map((point, i) => `Q${spell([point, between(point, all[i + 2])])}`);
  return closed ? `M${spell([between(all[0], all[1])])}${curves.join('')}Z` : `M${spell([all[0]])}${curves.join('')}L${spell([all.at(-1)])}`;
}

/** cellOf returns the corners of the land that is nearer to one centre than to the others. */
function cellOf(centre, centres) {
  const frame = [{ x: -20, y: -20 }, { x: width + 20, y: -20 }, { x: width + 20, y: height + 20 }, { x: -20, y: height + 20 }];
  return centres.filter((other) => other !== centre).reduce((corners, other) => {
    const lead = (point) => apart(point, other) ** 2 - apart(point, centre) ** 2;
    return corners.flatMap((corner, i) => {
      const next = corners[(i + 1) % corners.length];
      const [here, there] = [lead(corner), lead(next)];
      return [here >= 0 ? corner : [], here * there < 0 ? between(corner, next, here / (here - there)) : []].flat();
    });
  }, frame);
}

/** Each district has blocks of its own size and slant. */
function drawDistrict(centre, i, centres) {
  const [across, down, slant] = [26 + i * 7 % 13, 17 + i * 5 % 8, i * 37 % 80 - 22];
  const blocks = [[0, 0, 1.3], [1.3, 0, 0.7], [0, 1, 0.6], [0.6, 1, 1.4], [0, 2, 1], [1, 2, 1]];
  return [
    svg('pattern', {
      id: `blocks-${i}`, width: 2 * across, height: 3 * down, patternUnits: 'userSpaceOnUse', patternTransform: `translate(${centre.x} ${centre.y}) rotate(${slant})`,
    }, blocks.map(([x, y, share]) => svg('rect.houses', { x: x * across + 1.4, y: y * down + 1.4, width: share * across - 2.8, height: down - 2.8, rx: 1.5 }))),
    svg('polygon.district', { points: spell(cellOf(centre, centres)), fill: `url(#blocks-${i})` }),
  ];
}

function drawPark(town, park, i) {
  const { x, y } = town.project(park);
  const around = (angle, share) => ({ x: x + Math.cos(angle) * town.pixels(park.radius) * share, y: y + Math.sin(angle) * town.pixels(park.radius) * share });
  const outline = Array.from({ length: 7 }, (_, k) => around(i + k * 2 * Math.PI / 7, 1.1 + 0.13 * Math.sin(k * 2.6 + i)));
  const trees = Array.from({ length: 9 }, (_, k) => around(i + k * 2.4, 0.25 * Math.sqrt(k + 0.6)));
  return [svg('path.park', { d: smooth(outline, true) }), trees.map((tree, k) => svg('circle.tree', { cx: tree.x, cy: tree.y, r: 3 + k % 3 }))];
}

export function drawGround(town) {
  const centres = town.districts.map(town.project);
  const course = town.river.map(town.project);
  const [hub, ...suburbs] = centres;
  // Main roads leave the first district through each of the others, and bridge the river.
  const roads = suburbs.map((suburb, i) => {
    const bend = between(hub, suburb);
    return smooth([hub, { x: bend.x + (i % 2 ? 16 : -16), y: bend.y + (i % 3 ? -12 : 12) }, suburb, between(hub, suburb, 2.2)]);
  }).join('');
  return svg('svg.ground', { viewBox: `0 0 ${width} ${height}`, 'aria-hidden': 'true' },
    centres.map(drawDistrict),
    town.parks.map((park, i) => drawPark(town, park, i)),
    svg('path.bank', { d: smooth(course) }),
    svg('path.river', { id: 'river', d: smooth(course) }),
    svg('text.river-name', { dy: 4 }, svg('textPath', { href: '#river', startOffset: '5%' }, 'River Hark')),
    svg('path.kerb', { d: roads }),
    svg('path.road', { d: roads }),
    svg('path.scale', { d: `M${width - 22} ${height - 24}v6h${-town.pixels(500)}v-6` }),
    svg('text.scale-name', { x: width - 22 - town.pixels(250), y: height - 24 }, '500 m'));
}

export function groceryMark(place) {
  return svg('g.grocery', place && { transform: `translate(${place.x} ${place.y})` },
    svg('rect', { x: -9, y: -9, width: 18, height: 18, rx: 5 }),
    svg('path', { d: 'M-5.5-1h11l-1.5 6h-8zM-3-1l2-4M3-1l-2-4' }));
}
