export { binaryPath } from './binary.js';
export { Excused, Failure, SentproofError } from './errors.js';
export type { Message, Page } from './found.js';
export type * from './generated/options.js';
export type * from './generated/results.js';
export { type CloseOptions, type Run, start } from './run.js';
export type { Duration, Patterns, Text, TextList, TextMap } from './values.js';
