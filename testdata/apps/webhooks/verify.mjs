// Verifies webhooks with each provider's own library, and keeps a line about each one that it believes.
// env: PROVIDER SECRET PORT, and RESEND_BASE_URL. POST /altered changes the body first.
import http from 'node:http';
import https from 'node:https';
import { promisify } from 'node:util';
import sendgrid from '@sendgrid/eventwebhook';
import { Resend } from 'resend';
import SnsValidator from 'sns-validator';

const { PROVIDER, SECRET, PORT } = process.env;

/** @type {Record<string, (body: Buffer, headers: http.IncomingHttpHeaders) => Promise<string>>} */
const verifiers = {
  async sendgrid(body, headers) {
    const hook = new sendgrid.EventWebhook();
    const [signature, timestamp] = ['SIGNATURE', 'TIMESTAMP'].map(name => headers[sendgrid.EventWebhookHeader[name]().toLowerCase()]);
    if (!hook.verifySignature(hook.convertPublicKeyToECDSA(SECRET), body, signature, timestamp)) throw new Error('bad signature');
    if (headers['content-type'] === 'application/json') return JSON.parse(body)[0].event;
    const form = await new Response(body, { headers }).formData();
    return `received ${form.get('text').split(/\r?\n/)[0]} ${await form.get('attachment1').text()}`;
  },

  async resend(body, headers) {
    const resend = new Resend('re_dummy');
    const { type, data } = resend.webhooks.verify({
      payload: body.toString(), webhookSecret: SECRET,
      headers: { id: headers['svix-id'], timestamp: headers['svix-timestamp'], signature: headers['svix-signature'] },
    });
    if (type !== 'email.received') return type;
    const mail = await resend.emails.receiving.get(data.email_id);
    const file = await resend.emails.receiving.attachments.get({ emailId: data.email_id, id: data.attachments[0].id });
    return `received ${mail.data.text.split('\n')[0]} ${await (await fetch(file.data.download_url)).text()}`;
  },

  async ses(body) {
    https.globalAgent.options.ca = SECRET;
    const validator = new SnsValidator(/^127\.0\.0\.1:\d+$/);
    const event = JSON.parse((await promisify(validator.validate.bind(validator))(body.toString())).Message);
    return event.notificationType;
  },
};

/** @type {string[]} */
const seen = [];
http.createServer(async (request, response) => {
  if (request.method === 'GET') return response.end(JSON.stringify(seen));
  let body = Buffer.concat(await request.toArray());
  if (request.url === '/altered') body = Buffer.from(body.toString().replace('ana', 'eve'));
  try {
    seen.push(await verifiers[PROVIDER](body, request.headers));
    response.end();
  } catch (error) {
    response.writeHead(401).end(String(error));
  }
}).listen(PORT, '127.0.0.1');
