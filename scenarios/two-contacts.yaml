# yaml-language-server: $schema=scenario.schema.json
name: Each contact's mail is theirs alone
vars:
  base: http://127.0.0.1:${port}
  bugs: ""
strict: true
idle: {http: "${base}/queue", path: pending}
app:
  run: ["${sentproof}", notifier]
  env:
    SMTP_PORT: ${smtp.port}
    HTTP_PORT: ${port}
    STATE_DIR: ${tmp}
    BUGS: ${bugs}
  ready: ${base}/healthz
steps:
  - http:
      url: ${base}/webhook
      json: {type: order.paid, order: 42, email: "${address.ana}", also: ["${address.bob}"], total_cents: 1999}
  - name: AC-1 the customer gets a receipt
    mail: {to: "${address.ana}", subject: order 42, contains: [19.99 EUR]}
  - name: AC-2 so does the other contact
    mail: {to: "${address.bob}", subject: order 42}
