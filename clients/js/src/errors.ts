import { basename, sep } from 'node:path';
import type { Verdict } from './generated/results.js';

/** sentproof could not do what was asked: a mistake in a step or setting, or a program that is missing or has died. */
export class SentproofError extends Error {
  override name = 'SentproofError';
}

/** A step or a run did not pass. The message is the verdict, as a Go test prints it. */
export class Failure extends SentproofError {
  override name = 'Failure';
  /** The run's verdict, if this comes from `close`. */
  declare readonly verdict?: Verdict;

  constructor(text: string, verdict?: Verdict) {
    super(text.trimEnd());
    // Not enumerable, or test runners would print all of it below the text.
    Object.defineProperty(this, 'verdict', { value: verdict });
  }
}

/** A mail was lost in a way that `guarantee` allows, so the rest of the test cannot be done. */
export class Excused extends SentproofError {
  override name = 'Excused';

  constructor() {
    super('sentproof: the guarantee excuses the loss of this mail, so the rest of the test cannot be done');
  }
}

/** @internal Where the user's code called the client. It must be taken before the first await. */
export class Caller {
  readonly #frames: string[];

  constructor(frames = usersFrames()) {
    this.#frames = frames;
  }

  /** The file and line, as in `signin.spec.ts:12`. */
  get place(): string {
    const [, file, line] = this.#frames[0]?.match(/^\s*at (?:.*? \()?(.+):(\d+):\d+\)?$/) ?? [];
    return file ? `${basename(file.startsWith('file:') ? decodeURI(file) : file)}:${line}` : '';
  }

  /** Makes an error point at the caller. */
  blame<E extends Error>(error: E): E {
    if (this.#frames.length > 0) error.stack = [`${error.name}: ${error.message}`, ...this.#frames].join('\n');
    return error;
  }
}

// The text of a stack, unlike V8's call sites, has been through the test runner's source maps.
function usersFrames(): string[] {
  const lines = (new Error().stack ?? '').split('\n').filter((line) => /^\s+at /.test(line));
  return lines.filter((line) => !line.includes(__dirname + sep) && !/[ (]node:|<anonymous>\)$/.test(line));
}
