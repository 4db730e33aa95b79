# yaml-language-server: $schema=scenario.schema.json
name: The link in the body unsubscribes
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
      json: {type: order.delivered, order: 42, email: "${address.ana}"}
  - drained: {http: "${base}/queue", path: drained}
  - name: the mail arrives
    mail: {to: "${address.ana}"}
  - name: AC-1 the page's form unsubscribes
    unsubscribe: {via: link}
  - name: AC-2 the customer is unsubscribed
    effect:
      http: ${base}/customers/${address.ana}
      path: subscribed
      want: false
      within: 1s
  - drained: {http: "${base}/queue", path: drained}
