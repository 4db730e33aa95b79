import { defineConfig } from '@playwright/test';
import type { SentproofOptions } from 'sentproof/playwright';
import { launchOptions } from '../support.cjs';

export default defineConfig<SentproofOptions>({
  fullyParallel: true,
  workers: 2,
  timeout: 120_000,
  use: { launchOptions },
  projects: [
    { name: 'own sink', use: { sentproof: { settle: 2000 } } },
    { name: 'serve', use: { sentproof: { server: process.env.SERVER } }, grep: /sound|twice/ },
  ],
});
