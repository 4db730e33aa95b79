// Sends one mail with a provider's own SDK, and prints "sent" or the error's type and status.
// node provider.mjs NAME. Variables: PROVIDER_URL TO BCC TRACE [ATTEMPTS]
const {PROVIDER_URL: url, TO: to, BCC: bcc, TRACE: trace, ATTEMPTS: attempts = '1'} = process.env;
const from = 'shop@example.test', subject = 'Grüße', text = 'Your invoice is attached.';
const filename = 'invoice.txt', data = Buffer.from('total: 42'), content = data.toString('base64');

/** @type {Record<string, () => Promise<unknown>>} */
const senders = {
  async sendgrid() {
    const {default: mail} = await import('@sendgrid/mail');
    mail.setApiKey('SG.anything');
    mail.client.setDefaultRequest('baseUrl', url);
    return mail.send({from, to, bcc, subject, text, customArgs: {trace_id: trace}, attachments: [{filename, content}]});
  },
  async ses() {
    const {SESv2Client, SendEmailCommand} = await import('@aws-sdk/client-sesv2');
    const ses = new SESv2Client({endpoint: url, region: 'us-east-1', defaultsMode: 'standard', maxAttempts: +attempts, credentials: {accessKeyId: 'a', secretAccessKey: 'b'}});
    return ses.send(new SendEmailCommand({
      FromEmailAddress: from, Destination: {ToAddresses: [to], BccAddresses: [bcc]}, EmailTags: [{Name: 'trace_id', Value: trace}],
      Content: {Simple: {Subject: {Data: subject}, Body: {Text: {Data: text}}, Attachments: [{FileName: filename, RawContent: data}]}},
    }));
  },
  async resend() {
    const {Resend} = await import('resend');
    const resend = new Resend('re_anything', {baseUrl: url});
    const {error} = await resend.emails.send({from, to, bcc, subject, text, tags: [{name: 'trace_id', value: trace}], attachments: [{filename, content}]});
    if (error) throw error;
  },
  async postmark() {
    const {ServerClient} = await import('postmark');
    const postmark = new ServerClient('anything', {useHttps: false, requestHost: new URL(url).host});
    return postmark.sendEmail({From: from, To: to, Bcc: bcc, Subject: subject, TextBody: text, Metadata: {trace_id: trace},
      Attachments: [{Name: filename, Content: content, ContentType: 'text/plain'}]});
  },
  async mailgun() {
    const {default: Mailgun} = await import('mailgun.js');
    const mailgun = new Mailgun(FormData).client({username: 'api', key: 'anything', url});
    return mailgun.messages.create('example.test', {from, to, bcc, subject, text, 'v:trace_id': trace, attachment: [{filename, data}]});
  },
};

try {
  await senders[process.argv[2]]();
  console.log('sent');
} catch (e) {
  console.log(e.type ?? (e.name === 'Error' ? e.constructor.name : e.name), e.statusCode ?? e.$metadata?.httpStatusCode ?? e.status ?? e.code);
}
