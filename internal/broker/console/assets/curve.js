// The graph of a shape, with points and a cut that move by pointer or by arrow keys, over a histogram of recent values.

import { fill, h, set, svg } from './dom.js';
import { degreeAt, extentOf, movePoint, outlineOf, parseShape, roundStep, scaleOf, snap, spellValue } from './shapes.js';

const bins = 48;

// Graphs are drawn in a box of 100 by 100, which is stretched to fit.
const stretched = { viewBox: '0 0 100 100', preserveAspectRatio: 'none', 'aria-hidden': 'true' };

function traceOf(shape, low, high) {
  return `M${outlineOf(shape, low, high).map(({ x, y }) => `${100 * (x - low) / (high - low)},${100 - 100 * y}`).join('L')}`;
}

export function curveThumbnail(source) {
  const shape = parseShape(source);
  if (!shape || shape.kind === 'table') return null;
  const [low, high] = extentOf(shape);
  return svg('svg.thumbnail', stretched, svg('path', { d: traceOf(shape, low - (high - low) / 3, high + (high - low) / 3) }));
}

/** rangeOf leaves room round the shapes, and takes in most of the values unless that would squeeze the shapes. */
function rangeOf(shapes, values) {
  const ends = shapes.flatMap(extentOf);
  const [first, last] = [Math.min(...ends), Math.max(...ends)];
  const width = last - first;
  const [least, most] = [0.01, 0.98].map((part) => values[Math.floor(part * values.length)]);
  const low = Math.min(first - width / 3, Math.max(least ?? first, first - 3 * width));
  const high = Math.max(last + width / 3, Math.min(most ?? last, last + 3 * width));
  return [first >= 0 && !(least < 0) ? Math.max(low, 0) : low, high];
}

/** draggable calls onMove with the pointer's place in a box, each from 0 to 1, less where on the handle it was grabbed. */
function draggable(handle, box, onMove, onEnd) {
  let grip;
  return set(handle, {
    onpointerdown(event) {
      const { x, y, width, height } = handle.getBoundingClientRect();
      grip = [event.clientX - x - width / 2, event.clientY - y - height / 2];
      handle.setPointerCapture(event.pointerId);
    },
    onpointermove(event) {
      if (!handle.hasPointerCapture(event.pointerId)) return;
      const { x, y, width, height } = box.getBoundingClientRect();
      const within = (part) => Math.min(1, Math.max(0, part));
      onMove(within((event.clientX - grip[0] - x) / width), within(1 - (event.clientY - grip[1] - y) / height));
    },
    onlostpointercapture: onEnd,
  });
}

/** arrows makes a listener that calls onMove with the steps right and up. Shift makes them ten. */
function arrows(onMove) {
  return (event) => {
    const move = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowDown: [0, -1], ArrowUp: [0, 1] }[event.key];
    if (!move) return;
    event.preventDefault();
    onMove(...move.map((steps) => steps * (event.shiftKey ? 10 : 1)));
  };
}

/** createCurve tells of edits through onShape and onCut, and changes only when it is shown the result. */
export function createCurve({ onShape, onCut }) {
  let state, low, high, step;
  let dragging = false;
  const drawing = svg('svg', stretched);
  const handles = h('div');
  const ticks = h('div.ticks', { 'aria-hidden': 'true' });
  const cutLine = h('div.cut');
  const plot = h('div.plot', drawing, [0, 0.5, 1].map((level) => h('span.level', { 'aria-hidden': 'true', style: { '--y': level } }, level)), cutLine, handles);
  const setCut = (cut) => onCut(Math.min(1, Math.max(0, snap(cut, 0.01))));
  const cutHandle = draggable(h('div.cut-handle', {
    role: 'slider', tabindex: 0, 'aria-label': 'Default cut', 'aria-orientation': 'vertical', 'aria-valuemin': 0, 'aria-valuemax': 1,
    onkeydown: arrows((right, up) => setCut(state.cut + (right + up) / 100)),
  }), plot, (_, y) => setCut(y), draw);
  cutLine.append(cutHandle);

  function createHandle(index) {
    const move = (to) => onShape(movePoint(state.shape, index, to, step));
    const byArrows = arrows((right, up) => {
      const { x, y } = state.shape.points[index];
      const steps = state.shape.kind === 'curve' ? right : right + up;
      move({ x: steps ? snap(x + steps * step, step) : x, y: y + up * 0.05 });
    });
    const remove = () => {
      if (state.shape.kind !== 'curve' || state.shape.points.length <= 2) return;
      onShape({ ...state.shape, points: state.shape.points.toSpliced(index, 1) });
      handles.children[Math.max(0, index - 1)].focus();
    };
    const onkeydown = (event) => (event.key === 'Delete' || event.key === 'Backspace' ? remove() : byArrows(event));
    return draggable(h('div.handle', { role: 'slider', tabindex: 0, 'aria-label': `Point ${index + 1}`, onkeydown, ondblclick: remove }, h('span')), plot, (x, y) => {
      dragging = true;
      move({ x: snap(low + x * (high - low), step), y });
    }, () => {
      dragging = false;
      show(state);
    });
  }

  function histogram() {
    const counts = Array(bins).fill(0);
    for (const value of state.values) if (value >= low && value < high) counts[Math.floor(bins * (value - low) / (high - low))]++;
    const most = Math.max(...counts);
    return counts.map((count, i) => {
      const degree = degreeAt(state.shape, low + (high - low) * (i + 0.5) / bins);
      const height = 42 * count / most;
      return count > 0 && svg('rect.bar', { class: degree > 0 && degree >= state.cut && 'passing', x: 100 * (i + 0.1) / bins, width: 80 / bins, y: 100 - height, height });
    });
  }

  function draw() {
    const { shape, saved, cut } = state;
    const trace = traceOf(shape, low, high);
    const place = (x) => (x - low) / (high - low);
    fill(drawing, svg('path.area', { d: `${trace}V100H0Z` }), histogram(), saved && svg('path.saved', { d: traceOf(saved, low, high) }), svg('path.line', { d: trace }));
    // Handles are kept, since one of them may hold the pointer or the keyboard.
    while (handles.children.length > shape.points.length) handles.lastChild.remove();
    shape.points.forEach(({ x, y }, i) => {
      const handle = handles.children[i] ?? handles.appendChild(createHandle(i));
      const label = spellValue(shape, x);
      set(handle, { style: { '--x': place(x), '--y': y }, 'aria-valuenow': x, 'aria-valuemin': low, 'aria-valuemax': high, 'aria-valuetext': `${label}, degree ${y.toFixed(2)}` });
      fill(handle.firstChild, label);
    });
    set(cutLine, { style: { '--y': cut } });
    set(fill(cutHandle, `cut ${cut}`), { 'aria-valuenow': cut });
    const gap = roundStep((high - low) / scaleOf(shape) / 3) * scaleOf(shape);
    const values = Array.from({ length: Math.floor(high / gap) - Math.ceil(low / gap) + 1 }, (_, i) => snap((Math.ceil(low / gap) + i) * gap, gap));
    fill(ticks, values.map((x) => h('span', { style: { '--x': place(x) } }, spellValue(shape, x))));
  }

  /** show takes the shape, the saved one to compare it with, the cut, and the recent values in order. */
  function show(next) {
    const [first, last] = extentOf(next.shape);
    const outgrown = !state || state.values !== next.values || first < low || (first === low && low !== 0) || last >= high || last - first < (high - low) / 12;
    state = next;
    // The axis holds still under a drag, and otherwise for as long as it fits.
    if (outgrown && !dragging) {
      [low, high] = rangeOf([next.shape, next.saved].filter(Boolean), next.values);
      step = roundStep((high - low) / scaleOf(next.shape) / 80) * scaleOf(next.shape);
    }
    draw();
  }

  return { element: h('div.curve', plot, ticks), show };
}
