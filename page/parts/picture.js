// Redraws a chart, as the browser laid it out, in plain SVG: rectangles, paths and text that any editor opens.
import {drawing} from './dom.js';

const TITLE_HEIGHT = 30;
const TITLE_INDENT = 16;
/** From the top of a text's box to its baseline, as a share of the box. */
const BASELINE = 0.8;
const LEFT_OUT = '[hidden], .saving, .cursor, .status';
const DRAWN_PROPERTIES = ['fill', 'stroke', 'stroke-width', 'stroke-dasharray', 'font-size', 'font-weight'];

/** @param {string} value A browser gives a mixed colour as color(srgb …), which editors do not read. */
function portable(value) {
  return value.replace(/^color\(srgb ([^)/]+)\)$/, (_, parts) =>
    `rgb(${parts.split(' ').map((/** @type {string} */ part) => Math.round(255 * Number(part))).join(', ')})`);
}

/**
 * A part of an SVG, with what the style sheets gave it.
 * @param {Node} node
 * @returns {import('./dom.js').Child}
 */
function copyOf(node) {
  if (!(node instanceof Element)) return node.textContent?.replace(/[\ufffe\uffff]/g, '\ufffd');
  const style = getComputedStyle(node);
  const own = [...node.attributes].filter(({name}) => !['class', 'style', 'href', 'aria-label'].includes(name));
  return drawing(node.localName === 'a' ? 'g' : node.localName, Object.fromEntries([
    ...own.map(({name, value}) => [name, value]),
    ...DRAWN_PROPERTIES.map((name) => [name, portable(style.getPropertyValue(name))]),
  ]), [...node.childNodes].map(copyOf));
}

/** @param {DOMRect} box */
function placeOf({x, y, width, height}) {
  return {x: x.toFixed(2), y: y.toFixed(2), width: width.toFixed(2), height: height.toFixed(2)};
}

/** @param {DOMRect} box */
function viewBoxOf(box) {
  return Object.values(placeOf(box)).join(' ');
}

/**
 * @param {string} text
 * @param {number} x
 * @param {number} y
 * @param {CSSStyleDeclaration} style
 */
function label(text, x, y, style) {
  return drawing('text', {x: x.toFixed(2), y: y.toFixed(2), fill: style.color, 'font-size': style.fontSize,
    'font-weight': style.fontWeight, 'font-style': style.fontStyle}, text.replace(/[\ufffe\uffff]/g, '\ufffd'));
}

/**
 * The background, and the top, right, bottom and left borders.
 * @param {DOMRect} box
 * @param {CSSStyleDeclaration} style
 */
function paint(box, style) {
  const {left, top, right, bottom} = box;
  const edges = {top: `M${left} ${top}H${right}`, right: `M${right} ${top}V${bottom}`,
    bottom: `M${left} ${bottom}H${right}`, left: `M${left} ${top}V${bottom}`};
  return [
    style.backgroundColor !== 'rgba(0, 0, 0, 0)' &&
      drawing('rect', {...placeOf(box), fill: portable(style.backgroundColor)}),
    ...Object.entries(edges).map(([side, d]) => {
      const [width, stroke] = ['width', 'color'].map((part) => style.getPropertyValue(`border-${side}-${part}`));
      return width !== '0px' && drawing('path', {d, stroke, 'stroke-width': width});
    }),
  ];
}

/**
 * @param {Node} node
 * @param {CSSStyleDeclaration} inherited
 * @returns {import('./dom.js').Child[]}
 */
function shapesOf(node, inherited) {
  if (!(node instanceof Element)) {
    const range = new Range();
    range.selectNode(node);
    const box = range.getClientRects()[0];
    return [box && label(node.textContent?.trim() ?? '', box.x, box.y + BASELINE * box.height, inherited)];
  }
  if (node.matches(LEFT_OUT)) return [];
  const [box, style] = [node.getBoundingClientRect(), getComputedStyle(node)];
  if (node instanceof SVGSVGElement) {
    return [drawing('svg', {...placeOf(box), viewBox: `${node.getAttribute('viewBox')}`, preserveAspectRatio: 'none'},
      [...node.children].map(copyOf))];
  }
  const content = [...node.childNodes].flatMap((child) => shapesOf(child, style));
  const isCut = style.overflow === 'hidden' && content.length > 0;
  /* An inner svg cuts off what overflows it. */
  const shapes = [...paint(box, style),
    ...(isCut ? [drawing('svg', {...placeOf(box), viewBox: viewBoxOf(box)}, content)] : content)];
  return style.opacity === '1' ? shapes : [drawing('g', {opacity: style.opacity}, shapes)];
}

/**
 * @param {Element} card
 * @param {string} title
 */
export function pictureOf(card, title) {
  const style = getComputedStyle(card);
  const {x, y, width, height} = card.getBoundingClientRect();
  const whole = new DOMRect(x, y - TITLE_HEIGHT, width, height + TITLE_HEIGHT);
  return new XMLSerializer().serializeToString(drawing('svg',
    {width: whole.width, height: whole.height, viewBox: viewBoxOf(whole), 'font-family': style.fontFamily},
    drawing('rect', {...placeOf(whole), fill: style.backgroundColor}), label(title, x + TITLE_INDENT, y, style),
    [...card.childNodes].flatMap((child) => shapesOf(child, style))));
}
