import { basename, extname } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { test as base, type TestInfo } from '@playwright/test';
import { Caller, Failure } from './errors.js';
import type { Settings } from './generated/options.js';
import type { Verdict } from './generated/results.js';
import { Run } from './run.js';

export { expect } from '@playwright/test';

export interface SentproofOptions {
  /** The settings of each test's run. Without `server` or `mailbox` the run has a sink of its own. */
  sentproof: Settings;
}

export interface SentproofFixtures {
  /** The test's run. It is judged when the test ends, and fails the test unless it is complete. */
  mail: Run;
}

/** The run has deadlines of its own, and starting an application may take longer than a test is given. */
const FIXTURE_TIMEOUT_MS = 10 * 60_000;

const contentTypes: Record<string, string> = {
  '.html': 'text/html',
  '.json': 'application/json',
  '.eml': 'message/rfc822',
};

export const test = base.extend<SentproofOptions & SentproofFixtures>({
  sentproof: [{}, { option: true }],
  mail: [
    async ({ sentproof }, use, testInfo) => {
      const caller = new Caller([`    at ${testInfo.file}:${testInfo.line}:${testInfo.column}`]);
      const name = testInfo.titlePath
        .slice(1)
        .join(' › ')
        .replaceAll('${', () => '$${');
      const run = await Run.start({ name, ...sentproof }, caller, {
        report: testInfo.outputPath('sentproof'),
        skip: (reason) => testInfo.skip(true, reason),
      });
      settleBeforeTeardown(run, testInfo);
      await use(run);
      await finish(run, testInfo, caller);
    },
    { timeout: FIXTURE_TIMEOUT_MS },
  ],
});

/**
 * A fixture that uses `mail` is torn down before it. If that stops the application, a late copy would never be sent.
 * Playwright has no public hook that comes earlier, so this uses the one by which it takes its own screenshots.
 */
function settleBeforeTeardown(run: Run, testInfo: TestInfo): void {
  const hooks = (testInfo as { _onDidFinishTestFunctionCallbacks?: Set<() => Promise<void>> })
    ._onDidFinishTestFunctionCallbacks;
  if (!hooks) {
    const description = 'with this Playwright, a fixture that uses mail must close it before it stops the application';
    testInfo.annotations.push({ type: 'sentproof', description });
    return;
  }
  hooks.add(async () => {
    // What goes wrong here goes wrong again at the close, which reports it.
    if (testInfo.status === 'passed') await run.settle().catch(() => {});
  });
}

async function finish(run: Run, testInfo: TestInfo, caller: Caller): Promise<void> {
  const { status, error } = testInfo;
  const ownFailure = status !== 'passed' && status !== 'skipped' && !run.stepFailed;
  const verdict = await run.judge(
    {
      failure: ownFailure ? stripVTControlCharacters(error?.message ?? error?.value ?? `${status}`) : undefined,
      abandon: status !== 'passed' && status !== 'failed',
    },
    caller,
  );
  if (status === 'skipped') return;
  if (verdict.state === 'complete') {
    testInfo.annotations.push(...verdict.caveats.map((description) => ({ type: 'sentproof', description })));
    return;
  }
  await attach(verdict, testInfo);
  if (status === 'passed') throw caller.blame(new Failure(verdict.text, verdict));
}

async function attach(verdict: Verdict, testInfo: TestInfo): Promise<void> {
  await testInfo.attach('sentproof', { body: verdict.text, contentType: 'text/plain' });
  for (const path of verdict.files) {
    const contentType = contentTypes[extname(path)] ?? 'application/octet-stream';
    testInfo.attachments.push({ name: `sentproof-${basename(path)}`, path, contentType });
  }
}
