# yaml-language-server: $schema=scenario.schema.json
name: A final refusal is not tried again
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
  - fault: {at: rcpt, do: 550, to: "${address.bob}", always: true}
  - http:
      url: ${base}/webhook
      json: {type: order.delivered, order: 42, email: "${address.ana}", also: ["${address.bob}"]}
  - drained: {http: "${base}/queue", path: drained}
  - name: AC-1 the refused contact gets none
    no_mail: {to: "${address.bob}"}
  - name: AC-2 the customer gets one mail
    mail: {to: "${address.ana}"}
  - name: AC-3 the refused contact is tried once
    attempts: {to: "${address.bob}", count: 1}
