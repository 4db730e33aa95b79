import assert from 'node:assert/strict';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, describe, test } from 'node:test';
import { start } from 'sentproof';
import { gone, launch, node, root, serveArgs, withShop } from './support.cjs';

const dir = mkdtempSync(join(tmpdir(), 'sentproof-'));
after(() => rmSync(dir, { recursive: true }));

function script(name, body) {
  writeFileSync(join(dir, name), `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  return join(dir, name);
}

const cli = join(root, 'clients/js/lib/cli.js');

describe('the program', { concurrency: true, timeout: 120_000 }, () => {
  test("and its application stop when the client's whole group is killed", async () => {
    const client = `require('sentproof').start(${JSON.stringify(withShop)}).then(async (mail) => {
      console.log((await mail.http('http://127.0.0.1:\${port}/pid')).body);
      setInterval(() => {}, 1000);
    })`;
    const { child, line } = await launch(process.execPath, ['-e', client], { detached: true });
    process.kill(-Number(child.pid), 'SIGKILL');
    await Promise.all(Object.values(JSON.parse(line)).map(gone));
  });

  test('that dies fails a waiting step at once, and the next run gets a new one', async () => {
    const mail = await start();
    const waiting = mail.expect({ within: '1h' });
    const killing = mail.run(['sh', '-c', 'kill -9 $PPID']);
    await Promise.all([waiting, killing].map((step) => assert.rejects(step, /killed by SIGKILL/)));
    await assert.rejects(mail.close(), /no verdict/);

    process.env.SET_LATER = 'seen';
    const next = await start();
    assert.equal(await next.run(['printenv', 'SET_LATER']), 'seen\n');
    await assert.rejects(next.close({ abandon: true, failure: 'enough' }), /enough/);
  });

  for (const [name, binary, says] of [
    ['is not installed', '', /install the package sentproof-\w+-\w+ too, or set SENTPROOF_BINARY/],
    ['is missing', join(dir, 'none'), /cannot start .*none.*correct SENTPROOF_BINARY/],
    ['crashes', script('crash', 'echo out of luck >&2; exit 3'), /ended with status 3.*\nout of luck/],
    ['is another', script('other', 'echo hello; cat >/dev/null'), /gave no answer, but: hello/],
  ]) {
    test(`that ${name} is named`, async () => {
      const { output, status } = await node(['-e', "require('sentproof').start()"], {
        env: { SENTPROOF_BINARY: binary },
      });
      assert.match(output, new RegExp(says));
      assert.equal(status, 1);
    });
  }

  test('keeps no process waiting, and a run that was never closed is no pass', async () => {
    const { output, status } = await node(['-e', "require('sentproof').start()"]);
    assert.match(output, /was never closed/);
    assert.equal(status, 1);
  });
});

describe('the command', { concurrency: true, timeout: 120_000 }, () => {
  test('passes on arguments and the exit status', async () => {
    const env = { SENTPROOF_BINARY: script('status', 'echo "$1"; exit 4') };
    assert.deepEqual(await node([cli, 'a $b'], { env }), { stdout: 'a $b\n', output: 'a $b\n', status: 4 });
  });

  for (const signal of /** @type {const} */ (['SIGTERM', 'SIGINT'])) {
    test(`passes on ${signal}`, async () => {
      const { child, exited } = await launch(process.execPath, [cli, ...serveArgs]);
      child.kill(signal);
      assert.deepEqual(await exited, [0, null]);
    });
  }

  test('leaves nothing behind when its group is killed', async () => {
    const env = { ...process.env, SENTPROOF_BINARY: script('lasting', 'echo $$; exec sleep 300') };
    const { child, line } = await launch(process.execPath, [cli], { env, detached: true });
    process.kill(-Number(child.pid), 'SIGKILL');
    await gone(line);
  });

  test('dies of the signal that the program died of', async () => {
    const env = { ...process.env, SENTPROOF_BINARY: script('signal', 'echo up; kill -TERM $$') };
    assert.deepEqual(await (await launch(process.execPath, [cli], { env })).exited, [null, 'SIGTERM']);
  });
});
