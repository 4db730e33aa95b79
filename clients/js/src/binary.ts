import { SentproofError } from './errors.js';

/** Returns the program to start: `SENTPROOF_BINARY`, or else the one that was installed for this platform. */
export function binaryPath(): string {
  if (process.env.SENTPROOF_BINARY) return process.env.SENTPROOF_BINARY;
  const name = `sentproof-${process.platform}-${process.arch}`;
  try {
    return require.resolve(`${name}/bin/sentproof${process.platform === 'win32' ? '.exe' : ''}`);
  } catch {
    throw new SentproofError(
      `sentproof: the program is missing: install the package ${name} too, or set SENTPROOF_BINARY to its path`,
    );
  }
}

/** @internal */
export function cannotStart(binary: string, cause: Error): string {
  const remedy = process.env.SENTPROOF_BINARY ? 'correct SENTPROOF_BINARY' : 'install it again';
  return `sentproof: cannot start ${binary} (${cause.message}); ${remedy}`;
}
