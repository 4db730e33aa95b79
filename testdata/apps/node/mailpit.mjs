// Drives a server with Mailpit's own client. node mailpit.mjs URL
import assert from 'node:assert/strict';
import {MailpitClient} from 'mailpit-api';

const client = new MailpitClient(process.argv[2]);
for (const name of ['ana', 'bob', 'cy']) {
  await client.sendMessage({
    From: {Email: 'shop@example.test'}, To: [{Email: `${name}@example.test`}], Subject: `Hello ${name}`, Text: 'plain', HTML: '<p>rich</p>',
    Attachments: [{Filename: 'a.txt', Content: Buffer.from('attached').toString('base64')}],
  });
}
assert.deepEqual((await client.listMessages()).messages.map(m => m.Subject), ['Hello cy', 'Hello bob', 'Hello ana']);

const found = await client.searchMessages({query: 'to:bob@example.test subject:"Hello bob" is:unread'});
assert.equal(found.messages_count, 1);
const {ID} = found.messages[0], message = await client.getMessageSummary(ID);
assert.equal(message.Text.trim(), 'plain');
assert.deepEqual((await client.getMessageHeaders(ID)).Subject, ['Hello bob']);
assert.equal(await (await client.getMessageAttachment(ID, message.Attachments[0].PartID)).text(), 'attached');
assert.match(await client.renderMessageHTML(ID), /rich/);
assert.equal((await client.getInfo()).Unread, 2);
await client.setReadStatus({Read: false, IDs: [ID]});
assert.equal((await client.getInfo()).Unread, 3);

await client.setTags({IDs: [ID], Tags: ['old name']});
await client.renameTag('old name', 'orders');
assert.deepEqual(await client.getTags(), ['orders']);
await client.deleteTag('orders');
assert.deepEqual(await client.getTags(), []);
assert.equal((await client.getAttachmentThumbnail(ID, message.Attachments[0].PartID)).type, 'image/jpeg');
assert.ok((await client.htmlCheck(ID)).Total.Supported > 0);
assert.equal((await client.linkCheck(ID)).Errors, 0);
assert.equal((await client.waitForMessage({query: 'to:ana@example.test'})).Subject, 'Hello ana');
assert.equal((await client.getConfiguration()).MessageRelay.Enabled, false);
await assert.rejects(client.releaseMessage(ID, {To: ['ana@example.test']}), /501/);
await client.setChaosTriggers({Recipient: {ErrorCode: 550, Probability: 100}});
assert.deepEqual((await client.getChaosTriggers()).Recipient, {ErrorCode: 550, Probability: 100});
assert.equal((await client.setChaosTriggers()).Recipient.Probability, 0);

await client.deleteMessages({IDs: [ID]});
await client.deleteMessagesBySearch({query: 'to:cy'});
assert.equal((await client.listMessages()).total, 1);
await client.deleteMessages();
assert.equal((await client.listMessages()).total, 0);
console.log('done');
process.exit();
