# yaml-language-server: $schema=scenario.schema.json
name: A payment link survives a scanner and works once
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
      json: {type: payment.failed, order: 42, email: "${address.ana}"}
  - drained: {http: "${base}/queue", path: drained}
  - name: AC-1 one retry notice arrives
    mail:
      to: ${address.ana}
      subject: Payment for order 42 failed
  - name: AC-2 a link scanner does not spend the link
    click: {scanner: true, sees: Pay for order 42}
  - submit: {button: Retry payment, sees: Payment retried}
  - name: AC-3 the payment is retried once
    effect:
      http: ${base}/customers/${address.ana}
      path: payments.42
      want: {state: retried, retries: 1}
      within: 1s
  - name: AC-4 the link is spent
    click: {fresh: true, sees: already been used}
  - drained: {http: "${base}/queue", path: drained}
