/** HTML that is escaped by construction: only the `html` tag makes markup, and all else is text. */

class Markup {
  /** @param {string} source */
  constructor(source) {
    this.source = source;
  }

  toString() {
    return this.source;
  }
}

/** @typedef {Markup | string | number | false | null | undefined | Content[]} Content */

// Control characters are not valid HTML, and a direction override would reverse the figures after a name.
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it removes
const UNPRINTABLE = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

/** @param {Content} content @returns {string} */
function escaped(content) {
  if (content instanceof Markup) return content.source;
  if (typeof content === "number") return String(content);
  if (Array.isArray(content)) return content.map(escaped).join("");
  if (!content) return "";
  return content.replace(UNPRINTABLE, "").replace(/[&<>"']/g, (mark) => `&#${mark.charCodeAt(0)};`);
}

/** @type {Map<TemplateStringsArray, string[]>} */
const unindented = new Map();

/**
 * Values are safe between tags and in quoted attributes. `false`, `null` and `undefined` give nothing.
 * @param {TemplateStringsArray} template @param {Content[]} values
 */
export function html(template, ...values) {
  const parts = unindented.get(template) ?? template.map((part) => part.replace(/\n\s+/g, "\n"));
  unindented.set(template, parts);
  return new Markup(parts.reduce((source, part, index) => source + escaped(values[index - 1]) + part));
}

/** @param {string} css Our own stylesheet, never a user's text. */
export function styleElement(css) {
  return new Markup(`<style>${css}</style>`);
}
