// Spells what a listing holds. Anyone may publish on its topic, so a value may be missing or of any kind.

import { formatCount } from '../console/format.js';

const spelling = (spell) => (value) => (Number.isFinite(value) ? spell(value) : undefined);

export const money = spelling((euros) => `€${formatCount(euros)}`);
export const area = spelling((squareMetres) => `${formatCount(squareMetres)} m²`);
export const length = spelling((metres) => (metres < 995 ? `${Math.round(metres / 10) * 10} m` : `${Number((metres / 1000).toFixed(1))} km`));

export const textOr = (value, otherwise) => (typeof value === 'string' && value ? value.slice(0, 200) : otherwise);

export const titleOf = ({ seq, event }) => textOr(event.title, `Event ${seq}`);

export function factsOf({ event }) {
  const walk = length(event.grocery?.metres);
  return [area(event.size), money(event.rent), walk && `grocery ${walk}`].filter(Boolean).join(' · ');
}
