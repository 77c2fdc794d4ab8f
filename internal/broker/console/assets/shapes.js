// Reads, computes, edits and spells the shapes of terms.
//
// A shape is {kind, unit, points}, and is never changed in place. Its points are what can be dragged:
// {x, y}, with x in metres if there is a unit, or for a table {text, y}.

import { tokenize } from './syntax.js';

// The degree at each of a shape's numbers. A bell's points are its mean, and one deviation to the right.
const heights = { falling: [1, 0], rising: [0, 1], triangle: [0, 1, 0], trapezoid: [0, 1, 1, 0], gaussian: [1, Math.exp(-0.5)] };
const metres = { m: 1, km: 1000, mi: 1609.344, ft: 0.3048 };

export const shapeKinds = [...Object.keys(heights), 'curve', 'table'];

const tidy = (number) => Number(number.toPrecision(12));

/** parseShape returns undefined for what it cannot draw, which the server may still accept, such as arithmetic. */
export function parseShape(source) {
  const tokens = tokenize(source).filter(({ kind }) => kind !== 'space' && kind !== 'comment');
  const kind = tokens[0]?.text.toLowerCase();
  const form = tokens.slice(1).map((token) => ({ number: 'n', text: 't' }[token.kind] ?? token.text)).join('');
  const argument = { curve: '-?n:n', table: 't:n' }[kind] ?? '-?n';
  if (!shapeKinds.includes(kind) || !new RegExp(`^\\(${argument}(,${argument})*\\)$`).test(form)) return undefined;

  let unit;
  const values = tokens.flatMap((token, i) => {
    if (token.kind === 'text') return token.text.slice(1, -1).replaceAll(token.text[0].repeat(2), token.text[0]);
    if (token.kind !== 'number') return [];
    const suffix = token.text.match(/[a-z]*$/)[0];
    unit ??= suffix || undefined;
    return parseFloat(token.text) * (suffix ? metres[suffix] : 1) * (tokens[i - 1].text === '-' ? -1 : 1);
  });
  if (kind === 'gaussian') values[1] += values[0];
  const points = heights[kind]
    ? values.map((x, i) => ({ x, y: heights[kind][i] }))
    : values.flatMap((value, i) => (i % 2 ? [] : { [kind === 'table' ? 'text' : 'x']: value, y: values[i + 1] }));
  const ordered = kind === 'table' || (points.every(({ x }, i) => Number.isFinite(x) && x >= (points[i - 1]?.x ?? x)) && points[0].x < points.at(-1).x);
  const whole = points.length === (heights[kind] ?? points).length && points.every(({ y }) => y <= 1);
  return ordered && whole ? { kind, unit, points } : undefined;
}

export function spellValue({ unit }, x) {
  const fitting = unit === 'm' || unit === 'km' ? (Math.abs(x) >= 1000 ? 'km' : 'm') : unit;
  return `${tidy(x / scaleOf({ unit: fitting }))}${fitting ?? ''}`;
}

/** scaleOf is what 1 of the shape's unit is. */
export const scaleOf = ({ unit }) => metres[unit] ?? 1;

export function spellShape(shape) {
  const { kind, points } = shape;
  const parts = points.map(({ x, y, text }, i) => {
    if (kind === 'table') return `'${text.replaceAll("'", "''")}': ${y}`;
    return spellValue(shape, kind === 'gaussian' && i ? x - points[0].x : x) + (kind === 'curve' ? `: ${y}` : '');
  });
  return `${kind}(${parts.join(', ')})`;
}

export function degreeAt({ kind, points }, x) {
  if (kind === 'gaussian') return Math.exp(-(((x - points[0].x) / (points[1].x - points[0].x)) ** 2) / 2);
  const next = points.findIndex((point) => point.x > x);
  if (next <= 0) return points.at(next).y;
  const [a, b] = [points[next - 1], points[next]];
  return a.y + (b.y - a.y) * (x - a.x) / (b.x - a.x);
}

/** extentOf returns the stretch in which the degree changes. */
export function extentOf({ kind, points }) {
  const [first, last] = [points[0].x, points.at(-1).x];
  return kind === 'gaussian' ? [first - 2 * (last - first), first + 2 * (last - first)] : [first, last];
}

/** outlineOf returns the corners of the shape's graph between two values. */
export function outlineOf(shape, low, high) {
  const at = (x) => ({ x, y: degreeAt(shape, x) });
  return shape.kind === 'gaussian' ? Array.from({ length: 121 }, (_, i) => at(low + (high - low) * i / 120)) : [at(low), ...shape.points, at(high)];
}

/** roundStep returns the largest of 1, 2 and 5 times a power of ten that is at most a size. */
export function roundStep(size) {
  const power = 10 ** Math.floor(Math.log10(size));
  return power * ([5, 2].find((factor) => factor * power <= size) ?? 1);
}

export const snap = (x, step) => tidy(Math.round(x / step) * step);

/** movePoint keeps a step between neighbours, so that the shape stays valid. Only a curve's points move up and down. */
export function movePoint(shape, index, { x, y }, step) {
  const points = shape.points.map((point) => ({ ...point }));
  const point = points[index];
  if (shape.kind === 'gaussian' && index === 0) points[1].x = tidy(points[1].x + x - point.x);
  const [least, most] = [(points[index - 1]?.x ?? -Infinity) + step, (points[index + 1]?.x ?? Infinity) - step];
  if (shape.kind === 'gaussian' && index === 0) point.x = x;
  else if (x !== point.x) point.x = tidy(Math.min(Math.max(x, Math.min(least, point.x)), Math.max(most, point.x)));
  if (shape.kind === 'curve') point.y = Math.min(1, Math.max(0, snap(y, 0.01)));
  return { ...shape, points };
}

/** swapKind returns a shape of another kind over the same stretch. */
export function swapKind(shape, kind) {
  if (kind === shape.kind) return shape;
  const [low, high] = extentOf(shape);
  const step = roundStep((high - low) / scaleOf(shape) / 20) * scaleOf(shape);
  const at = (part) => (part === 0 ? low : part === 1 ? high : snap(low + (high - low) * part, step));
  if (kind === 'curve') {
    const traced = shape.kind === 'gaussian' ? [0, 0.25, 0.5, 0.75, 1].map((part) => ({ x: at(part), y: snap(degreeAt(shape, at(part)), 0.01) })) : shape.points;
    // A curve cannot have a vertical edge.
    const curve = { ...shape, kind, points: traced.filter(({ x, y }) => !traced.some((other) => other.x === x && other.y > y)).filter(({ x }, i, all) => x !== all[i - 1]?.x) };
    return curve.points.length < 3 ? addPoint(curve) : curve;
  }
  const parts = { triangle: [0, 0.5, 1], trapezoid: [0, 0.3, 0.7, 1], gaussian: [0.5, 0.75] }[kind] ?? [0, 1];
  return { ...shape, kind, points: parts.map((part, i) => ({ x: at(part), y: heights[kind][i] })) };
}

/** addPoint splits a curve's widest stretch. */
export function addPoint(shape) {
  const widths = shape.points.slice(1).map(({ x }, i) => x - shape.points[i].x);
  const index = widths.indexOf(Math.max(...widths));
  const x = snap(shape.points[index].x + widths[index] / 2, roundStep(widths[index] / scaleOf(shape) / 10) * scaleOf(shape));
  return { ...shape, points: shape.points.toSpliced(index + 1, 0, { x, y: snap(degreeAt(shape, x), 0.01) }) };
}
