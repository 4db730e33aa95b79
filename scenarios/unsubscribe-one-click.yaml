# yaml-language-server: $schema=scenario.schema.json
name: One click stops the mail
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
  - name: AC-1 a POST unsubscribes, and a GET does not
    unsubscribe: {via: one_click}
  - name: AC-2 the customer is unsubscribed
    effect:
      http: ${base}/customers/${address.ana}
      path: subscribed
      want: false
      within: 1s
  - http:
      url: ${base}/webhook
      json: {type: order.delivered, order: 43, email: "${address.ana}", also: ["${address.bob}"]}
  - drained: {http: "${base}/queue", path: drained}
  - name: AC-3 the next mail passes the customer by
    no_mail: {to: "${address.ana}"}
  - name: AC-4 it still reaches someone else
    mail: {to: "${address.bob}"}
