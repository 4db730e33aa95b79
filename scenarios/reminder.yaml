# yaml-language-server: $schema=scenario.schema.json
name: A reminder comes tomorrow, unless the order is paid
vars:
  base: http://127.0.0.1:${port}
  bugs: ""
strict: true
idle: {http: "${base}/queue", path: pending}
clock:
  http: {url: "${base}/clock", json: {offset: "${clock.offset}"}}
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
      json: {type: payment.failed, order: 42, email: "${address.ana}", remind: true}
  - mail: {to: "${address.ana}", subject: Payment for order 42 failed}
  - name: AC-1 a reminder is scheduled
    command: {template: reminder, scheduled: true}
  - http:
      url: ${base}/webhook
      json: {type: payment.failed, order: 43, email: "${address.bob}", remind: true}
  - mail: {to: "${address.bob}", subject: Payment for order 43 failed}
  - click: {sees: Pay for order 43}
  - submit: {button: Retry payment, sees: Payment retried}
  - advance: 25h
  - name: AC-2 the customer who has not paid is reminded
    mail: {to: "${address.ana}", subject: Reminder}
  - drained: {http: "${base}/queue", path: drained}
  - name: AC-3 the one who has paid is not
    no_mail: {to: "${address.bob}"}
