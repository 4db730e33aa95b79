// Schedules and cancels mail with the providers' own SDKs, sends an inline template of SES's, and prints the answers.
// Variables: PROVIDER_URL TO
import {SESv2Client, SendEmailCommand} from '@aws-sdk/client-sesv2';
import mail from '@sendgrid/mail';
import {Resend} from 'resend';

const {PROVIDER_URL: url, TO: to} = process.env, from = 'shop@example.test', text = 'Hello';

const {emails} = new Resend('re_anything', {baseUrl: url});
const {data: moved} = await emails.send({from, to, text, subject: 'moved', scheduledAt: 'in 1 hour'});
await emails.update({id: moved.id, scheduledAt: new Date(Date.now() + 48 * 3600e3).toISOString()});
const {data: cancelled} = await emails.send({from, to, text, subject: 'cancelled', scheduledAt: 'in 1 hour'});
await emails.cancel(cancelled.id);
console.log((await emails.get(moved.id)).data.last_event, (await emails.get(cancelled.id)).data.last_event);
console.log((await emails.cancel(cancelled.id)).error.name);

mail.setApiKey('SG.anything');
mail.client.setDefaultRequest('baseUrl', url);
const [, {batch_id}] = await mail.client.request({method: 'POST', url: '/v3/mail/batch'});
const sendAt = Math.floor(Date.now() / 1000) + 3600;
await mail.send({from, to, text, subject: 'in the batch', sendAt, batchId: batch_id});
await mail.send({from, to, text, subject: 'outside the batch', sendAt});
const [, {status}] = await mail.client.request({method: 'POST', url: '/v3/user/scheduled_sends', body: {batch_id, status: 'cancel'}});
console.log(status);

const ses = new SESv2Client({endpoint: url, region: 'us-east-1', defaultsMode: 'standard', credentials: {accessKeyId: 'a', secretAccessKey: 'b'}});
await ses.send(new SendEmailCommand({
  FromEmailAddress: from, Destination: {ToAddresses: [to]},
  Content: {Template: {TemplateContent: {Subject: 'Hi {{name}}', Text: text}, TemplateData: '{"name": "Ana"}'}},
}));
