// An agent on Vercel's AI SDK with a scripted model. It logs no evidence, its mail has no
// trace header, and only the environment says where its spans go.
import {createServer} from 'node:http';
import {json} from 'node:stream/consumers';
import {context, propagation, SpanKind, trace} from '@opentelemetry/api';
import {NodeSDK} from '@opentelemetry/sdk-node';
import {generateText, stepCountIs, tool} from 'ai';
import {MockLanguageModelV3} from 'ai/test';
import nodemailer from 'nodemailer';
import {z} from 'zod';

new NodeSDK({serviceName: 'agent'}).start();

const mailer = nodemailer.createTransport({host: process.env.SMTP_HOST, port: Number(process.env.SMTP_PORT), ignoreTLS: true});

const tools = {
  look_up_order: tool({inputSchema: z.object({order: z.number()}), execute: async () => ({total: '120 EUR'})}),
  send_review_request: tool({
    inputSchema: z.object({to: z.string(), order: z.number(), total: z.string(), bug: z.string().optional()}),
    execute: async ({to, order, total, bug}) => {
      if (bug === 'refuses') throw new Error('the customer has opted out');
      const send = () => mailer.sendMail({from: 'shop@example.test', to, subject: `How was order ${order}?`, text: `It came to ${total}.`});
      await send();
      if (bug === 'executor_retry') await send();
      return 'sent';
    },
  }),
};

function model({to, bug}) {
  const send = ['send_review_request', {to, order: 421, total: bug === 'invents' ? '999 EUR' : '120 EUR', bug}];
  const script = [['look_up_order', {order: 421}], ...({agent_retry: [send, send], none: []}[bug] ?? [send])];
  let turn = 0;
  return new MockLanguageModelV3({
    doGenerate: async () => {
      const [toolName, input] = script[turn++] ?? [];
      return {
        content: [toolName ? {type: 'tool-call', toolCallId: `call_${turn}`, toolName, input: JSON.stringify(input)} : {type: 'text', text: 'Done.'}],
        finishReason: {unified: toolName ? 'tool-calls' : 'stop'},
        usage: {inputTokens: {total: 1}, outputTokens: {total: 1}},
        warnings: [],
      };
    },
  });
}

createServer(async (request, response) => {
  if (request.method !== 'POST') return response.end('{"pending":0}');
  const event = await json(request);
  const options = {kind: SpanKind.SERVER, attributes: {'messaging.message.id': event.id}};
  const caller = propagation.extract(context.active(), request.headers);
  await trace.getTracer('agent').startActiveSpan('POST /delivered', options, caller, async (span) => {
    await generateText({
      model: model(event),
      prompt: `Order 421 was delivered to ${event.to}. Ask for a review.`,
      tools,
      stopWhen: stepCountIs(5),
      experimental_telemetry: {isEnabled: true},
    });
    span.end();
  });
  response.end('{}');
}).listen(Number(process.env.PORT), '127.0.0.1');
