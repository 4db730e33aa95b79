import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { node, root, startServe } from './support.cjs';

const dir = join(root, 'clients/js/test/playwright');
const lineOf = (text) =>
  readFileSync(join(dir, 'cases.spec.ts'), 'utf8')
    .split('\n')
    .findIndex((line) => line.includes(text)) + 1;
const specsOf = (suite) => [...(suite.specs ?? []), ...(suite.suites ?? []).flatMap(specsOf)];

test('the Playwright fixture', async (t) => {
  const server = await startServe();
  t.after(server.stop);
  const cli = join(root, 'clients/js/node_modules/@playwright/test/cli.js');
  const { stdout } = await node([cli, 'test', '--reporter=json'], { cwd: dir, env: { SERVER: server.url } });
  const report = JSON.parse(stdout);
  assert.deepEqual(report.errors, []);

  function outcome(title, status, project = 'own sink') {
    const tests = specsOf(report).flatMap((spec) => (spec.title === title ? spec.tests : []));
    const [result] = tests.find((found) => found.projectName === project).results;
    assert.equal(result.status, status, JSON.stringify(result.errors));
    return result;
  }
  const attached = (result, type) => result.attachments.filter((file) => file.contentType === type);
  const verdictOf = (result) => Buffer.from(attached(result, 'text/plain')[0].body, 'base64').toString();

  for (const project of ['own sink', 'serve']) {
    await t.test(`passes a sound application, and says on what (${project})`, () => {
      const result = outcome('sound', 'passed', project);
      assert.deepEqual(result.attachments, []);
      assert.match(result.annotations[0].description, /quiet|nothing happened/);
    });

    await t.test(`fails a second copy, and attaches both (${project})`, () => {
      const result = outcome('twice', 'failed', project);
      assert.match(result.error.message, /side_effect.*2 copies/s);
      assert.equal(result.error.location.line, lineOf("test('twice'"));
      assert.match(verdictOf(result), /2 copies/);
      assert.equal(attached(result, 'text/html').length, 1);
      const mails = attached(result, 'message/rfc822').map(({ path }) => readFileSync(path, 'utf8'));
      assert.equal(mails.filter((raw) => raw.includes('Subject: Your code')).length, 2);
    });
  }

  await t.test('sees a late copy before a fixture stops the application', () => {
    assert.match(outcome('late', 'failed').error.message, /2 copies/);
  });

  await t.test("reports a step's failure once, at its line", () => {
    const { errors, error } = outcome('no mail for ${name}', 'failed');
    assert.equal(errors.length, 1);
    assert.equal(error.location.line, lineOf("'Never'"));
    assert.ok(error.message.includes(`(cases.spec.ts:${lineOf("'Never'")})`), error.message);
  });

  await t.test("attaches the mail to a failure of the test's own", () => {
    const result = outcome('own failure', 'failed');
    assert.equal(result.errors.length, 1);
    assert.match(verdictOf(result), /the test's own checks/);
    assert.equal(attached(result, 'message/rfc822').length, 1);
  });

  await t.test('waits for nothing after a skip or a timeout', () => {
    assert.deepEqual(outcome('skipped', 'skipped').errors, []);
    assert.match(verdictOf(outcome('timed out', 'timedOut')), /timeout/);
  });

  await t.test('skips a test whose mail is excused', () => {
    assert.match(outcome('excused', 'skipped').annotations[0].description, /guarantee excuses/);
  });
});
