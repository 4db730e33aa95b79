// Most of these must fail. ../playwright.test.mjs checks how.
import { test as base, expect, type SentproofFixtures } from 'sentproof/playwright';
import { startShop, withShop } from '../support.cjs';

const test = base.extend<{ shop: string }>({
  // It is torn down before "mail", which it uses.
  shop: async ({ mail }, use) => {
    const shop = await startShop(mail.smtp);
    await use(shop.url);
    shop.stop();
  },
});

async function getCode(mail: SentproofFixtures['mail'], shop: string, name: string) {
  const email = await mail.address(name);
  await fetch(`${shop}/code`, { method: 'POST', body: new URLSearchParams({ email }) });
  return mail.expect({ to: email });
}

test('sound', async ({ mail, shop, page }) => {
  const ana = await mail.address('ana');
  await page.goto(shop);
  await page.getByLabel('Email').fill(ana);
  await page.getByRole('button').click();
  await mail.expect({ to: ana });
  await page.getByRole('button', { name: 'Resend code' }).click();
  await page.getByLabel('Code').fill((await mail.expect({ to: ana })).codes[0]);
  await page.getByRole('button', { name: 'Sign in' }).click();
  await expect(page.getByText('Welcome')).toBeVisible();
});

test('twice', async ({ mail, shop }) => {
  await getCode(mail, shop, 'twice');
  await mail.drained();
});

test('late', async ({ mail, shop }) => {
  await getCode(mail, shop, 'late');
});

test('no mail for ${name}', async ({ mail }) => {
  await mail.drained();
  await mail.expect({ subject: 'Never', within: 50 });
});

test('own failure', async ({ mail, shop }) => {
  const message = await getCode(mail, shop, 'ana');
  await mail.drained();
  expect(message.subject).toBe('Another');
});

test('skipped', async ({ mail }) => {
  test.skip(mail.smtpPort > 0);
});

test('timed out', async ({ mail }) => {
  test.setTimeout(500);
  await mail.expect({ within: '1h' });
});

test.describe(() => {
  test.use({ sentproof: { ...withShop, guarantee: 'at_most_once' } });

  test('excused', async ({ mail }) => {
    await mail.fault({ at: 'body', do: 'crash' });
    const url = `http://127.0.0.1:${await mail.value('port')}/code`;
    await fetch(url, { method: 'POST', body: 'email=ana@example.test' }).catch(() => {});
    await mail.awaitFault();
    await mail.expect({ to: 'ana@example.test', within: 500 });
  });
});
