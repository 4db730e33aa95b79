import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { Excused, Failure, SentproofError, start } from 'sentproof';
import { startServe, startShop, withShop } from './support.cjs';

const askForCode = (url, email) => fetch(`${url}/code`, { method: 'POST', body: new URLSearchParams({ email }) });

for (const attached of [false, true]) {
  describe(attached ? 'against serve' : 'with a sink of its own', { concurrency: true }, () => {
    let server, shop;
    before(async () => {
      if (!attached) return;
      server = await startServe();
      shop = await startShop(server.smtp);
    });
    after(() => [shop?.stop(), server?.stop()]);

    // The application is asked behind sentproof's back, as a browser would.
    async function signIn(name, seeded = '') {
      const idle = { http: `${shop?.url}/queue`, path: 'pending' };
      const mail = await start(attached ? { server: server.url, idle, within: '30s' } : withShop);
      const url = shop?.url ?? `http://127.0.0.1:${await mail.value('port')}`;
      const to = seeded || (await mail.address(name));
      await askForCode(url, to);
      return { mail, url, to, message: await mail.expect({ to, subject: 'Your code' }) };
    }

    async function serverAgrees(mail, state) {
      if (!attached) return;
      const trace = await (await fetch(`${server.url}/api/v1/traces/${mail.traceId}`)).text();
      assert.equal(JSON.parse(trace).verdict.state, state, trace);
    }

    test('an untouched application is complete', async () => {
      const { mail, message } = await signIn('ana');
      assert.match(message.codes[0], /^\d{6}$/);
      assert.equal((await mail.close()).state, 'complete');
      await serverAgrees(mail, 'complete');
    });

    test('a resent code is no duplicate', async () => {
      const { mail, url, to, message } = await signIn('ana');
      await askForCode(url, to);
      assert.notEqual((await mail.expect({ to, subject: 'Your code' })).messageId, message.messageId);
      await mail.close();
      await serverAgrees(mail, 'complete');
    });

    test('two runs to one seeded address are not duplicates', async () => {
      for (const _ of [1, 2]) await (await signIn('', 'admin@example.test')).mail.close();
    });

    for (const [name, says] of Object.entries({ twice: /2 copies/, late: /2 copies/, leak: /stranger@elsewhere/ })) {
      test(`the bug "${name}" is a side effect`, async () => {
        const { mail } = await signIn(name);
        const failure = await mail.close().catch((error) => error);
        assert.ok(failure instanceof Failure);
        assert.equal(failure.verdict?.state, 'side_effect');
        assert.match(failure.message, says);
        await serverAgrees(mail, 'side_effect');
      });
    }
  });
}

describe('steps', { concurrency: true }, () => {
  const shop = 'http://127.0.0.1:${port}';

  test('act on the mail and the page that they are called on', async () => {
    const mail = await start(withShop);
    const [ana, bob] = [await mail.address('ana'), await mail.address('bob')];
    await mail.http({ url: `${shop}/forgot`, form: { email: ana } });
    await mail.http({ url: `${shop}/forgot`, form: { email: bob } });
    const first = await mail.expect({ to: ana, notContains: 'undefined', matches: /CHOOSE a new/i });
    const second = await mail.expect({ to: bob });
    assert.deepEqual(mail.messages, [first, second]);
    assert.match(Buffer.from(await first.raw()).toString(), /^Subject: Password reset\r$/m);

    const form = await first.click({ sees: 'New password' });
    await second.click();
    assert.equal(form.url, first.cta);
    assert.equal((await form.submit({ fields: { password: 'x' }, sees: 'changed' })).url, first.cta);
    await mail.close();
  });

  test("keep the user's own keys, in both directions", async () => {
    const mail = await start({ ...withShop, vars: { shopId: 7 } });
    const json = { orderId: 1, within: 5, snake_case: [{ notContains: null }] };
    const page = await mail.http({ url: `${shop}/echo`, json, headers: { 'X-Shop_Id': '${shopId}' }, within: 30_000 });
    const echo = JSON.parse(page.body);
    assert.deepEqual([JSON.parse(echo.body), echo.header], [json, '7']);

    await mail.evidence({ evidence: 'decision', trace_id: mail.traceId, action: 'none', input: json });
    const line = await mail.decision({ input: { orderId: 1 } });
    assert.deepEqual([line.traceId, line.input], [mail.traceId, json]);
    assert.deepEqual(await mail.effect({ run: ['echo', '{"a_b": 1}'], want: { a_b: 1 } }), { a_b: 1 });
    assert.equal(await mail.run(['echo', 'hello']), 'hello\n');
    await mail.close();
  });

  test('take milliseconds, in a short form too', async () => {
    const mail = await start({ clock: { run: ['true'] } });
    await mail.drained();
    await mail.advance(90_500);
    assert.equal(await mail.value('clock.offset'), '90.5');
    await assert.rejects(mail.close({ abandon: true, failure: 'enough' }), /enough/);
  });

  test("fail as in Go, at the caller's line, and fail the run though they are caught", async () => {
    const mail = await start({ settle: 50 });
    const [here, failure] = [new Error(), await mail.expect({ subject: 'Never', within: 50 }).catch((error) => error)];
    const line = here.stack?.match(/client\.test\.mjs:\d+/)?.[0];
    assert.ok(failure instanceof Failure);
    assert.match(failure.message, /^sentproof: unverified.*wanted +one mail.*"Never"/s);
    assert.ok(failure.message.includes(`(${line})`), failure.message);
    assert.ok(failure.stack?.match(/^ +at .*/m)?.[0].includes(`${line}:`), failure.stack);
    await assert.rejects(mail.close(), Failure);
    await assert.rejects(mail.address('ana'), /the run is closed/);
  });

  test('refuse a mistake, which does not spoil the run', async () => {
    // @ts-expect-error a misspelt setting
    await assert.rejects(start({ strcit: true }), /strcit.*strict/s);
    const mail = await start();
    // @ts-expect-error a misspelt key
    await assert.rejects(mail.expect({ subjekt: 'x' }), SentproofError);
    // @ts-expect-error an await is missing
    await assert.rejects(mail.expect({ to: mail.address('ana') }), /to is a promise/);
    // @ts-expect-error the keys belong in one object
    await assert.rejects(mail.http('http://127.0.0.1:${port}', { sees: 'x' }), /http takes one argument/);
    for (const id of [/x/, new Map(), Number.NaN, () => 1]) {
      await assert.rejects(mail.effect({ name: 'paid', want: { id } }), /sentproof: id is/);
    }
    await mail.check('the total is right');
    await mail.drained();
    await mail.close();
  });

  test('set a fault, wait for it, and are excused the mail that it cost', async () => {
    const mail = await start({ app: withShop.app, guarantee: 'at_most_once' });
    await mail.setIdle(withShop.idle);
    await mail.fault({ at: 'body', do: 'crash' });
    await askForCode(`http://127.0.0.1:${await mail.value('port')}`, 'ana@example.test').catch(() => {});
    await mail.awaitFault();
    await assert.rejects(mail.expect({ to: 'ana@example.test', within: 2000 }), Excused);
  });
});
