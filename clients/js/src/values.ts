import { types } from 'node:util';
import { shapes, verbatim } from './generated/shapes.js';

/** A text, or what reads as one. `${name}` in it is filled in; write `$${` for the characters themselves. */
export type Text = string | number | boolean;
export type TextList = Text | ReadonlyArray<Text>;
export type TextMap = Record<string, Text | null | undefined>;
/** A text such as `'2s'` or `'7d'`, or milliseconds. */
export type Duration = string | number;
/** Regular expressions, which must keep to RE2's syntax. */
export type Patterns = string | RegExp | ReadonlyArray<string | RegExp>;

// The tag, unlike instanceof, holds across Jest's realms.
const tagOf = (value: unknown): string => Object.prototype.toString.call(value).slice('[object '.length, -1);
const isObject = (value: unknown): value is Record<string, unknown> => tagOf(value) === 'Object';

/** @internal Spells settings or a step as the schema does. Without a shape the value is the user's own, and stays. */
export function toWire(value: unknown, shape = ''): unknown {
  const keys = shapes[shape];
  if (Array.isArray(value)) return value.map((item) => toWire(item, shape));
  if (typeof value === 'number' && (keys?.[''] ?? shape) === 'duration') return `${value}ms`;
  if (types.isRegExp(value) && shape === 'pattern') {
    const flags = value.flags.replace(/[^ims]/g, '');
    return flags ? `(?${flags})${value.source}` : value.source;
  }
  if (!keys || !isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, inner]) => {
      const name = key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
      return [name, toWire(inner, keys[name])];
    }),
  );
}

/** @internal Writes JSON, and refuses what would turn into `{}`, null or nothing: that would switch a check off. */
export function encode(message: object): string {
  return JSON.stringify(message, (key, value: unknown) => {
    const tag = tagOf(value);
    if (tag === 'Promise') throw new TypeError(`sentproof: ${key} is a promise; await it first`);
    if (tag === 'Number' && !Number.isFinite(value)) throw new TypeError(`sentproof: ${key} is ${value}`);
    if (!['Object', 'Array', 'String', 'Number', 'Boolean', 'Null', 'Undefined'].includes(tag)) {
      throw new TypeError(`sentproof: ${key} is a ${tag}, which JSON cannot hold`);
    }
    return value;
  });
}

/** @internal Puts the keys of a result in camel case, but for those in the application's own JSON. */
export function fromWire(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(fromWire);
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, inner]) => [
      key.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase()),
      verbatim.includes(key) ? inner : fromWire(inner ?? undefined),
    ]),
  );
}
