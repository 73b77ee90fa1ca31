// Takes lunch orders with a command and a question, and leaves small talk to the model.
//
//   export WEBHOOK_SECRET=whsec_$(openssl rand -base64 32)
//   antiphon register lunch http://127.0.0.1:8787 lunch.json
//   node lunch.mts    # Node 22.18 or later. On Node 20: npx tsx lunch.mts
import { createHmac, timingSafeEqual } from 'node:crypto';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';

type Order = { dish: string; portions: number };
type Wake = { state: { orders?: Order[] } } & (
  | { type: 'command'; data: { name: 'order'; values: Order } }
  | { type: 'answer'; data: { value?: string; context: Order | null } }
  | { type: 'input' | 'spawn' }
);

function* effects(wake: Wake): Generator<object> {
  const orders = wake.state.orders ?? [];
  if (wake.type === 'command') {
    const order = wake.data.values;
    const options = [{ value: 'yes', label: 'Order' }, { value: 'no', label: 'Cancel' }];
    yield { type: 'ask', text: `${order.portions} × ${order.dish}?`, widget: { kind: 'choice', options }, context: order };
  } else if (wake.type === 'answer' && wake.data.context) {
    if (wake.data.value === 'no') return yield { type: 'reply', text: 'Nothing was ordered.' };
    yield { type: 'set_state', key: 'orders', value: [...orders, wake.data.context] };
    yield { type: 'delta', text: 'Ordered. ' };
    yield { type: 'delta', text: `That is order number ${orders.length + 1}.` };
  } else if (wake.type === 'input' || wake.type === 'answer') {
    const context = { orders: `Ordered so far: ${JSON.stringify(orders)}` };
    yield { type: 'model', instructions: 'You work in a canteen. People order with /order.', context };
  }
}

const secret = process.env.WEBHOOK_SECRET;
if (!secret) throw new Error('Set WEBHOOK_SECRET to the secret that was registered.');
const key = Buffer.from(secret.replace('whsec_', ''), 'base64');

/** Checks a Standard Webhooks signature that is at most five minutes old. */
function isSigned(headers: IncomingHttpHeaders, body: Buffer): boolean {
  const sent = Number(headers['webhook-timestamp']);
  const mac = createHmac('sha256', key).update(`${headers['webhook-id']}.${sent}.`).update(body);
  const expected = Buffer.from(`v1,${mac.digest('base64')}`);
  const given = String(headers['webhook-signature']).split(' ').map((signature) => Buffer.from(signature));
  const matches = given.some((it) => it.length === expected.length && timingSafeEqual(it, expected));
  return matches && Math.abs(Date.now() / 1000 - sent) < 300;
}

const server = createServer(async (request, response) => {
  try {
    const body = await buffer(request);
    if (!isSigned(request.headers, body)) return response.writeHead(401).end();
    response.writeHead(200, { 'content-type': 'application/jsonl' });
    for (const effect of effects(JSON.parse(body.toString()))) response.write(`${JSON.stringify(effect)}\n`);
    response.end('{"type": "end"}\n');
  } catch (error) {
    console.error(error);
    response.destroy();
  }
});
server.listen(Number(process.env.PORT ?? 8787), '127.0.0.1', () => {
  console.log(`Listening at http://127.0.0.1:${(server.address() as AddressInfo).port}`);
});
