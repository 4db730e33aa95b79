# yaml-language-server: $schema=scenario.schema.json
name: A deferred recipient is tried again, and nobody else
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
  - fault: {at: rcpt, do: 451, to: "${address.bob}"}
  - http:
      url: ${base}/webhook
      json: {type: order.delivered, order: 42, email: "${address.ana}", also: ["${address.bob}"]}
  - drained: {http: "${base}/queue", path: drained}
  - name: AC-1 the customer gets one mail
    mail: {to: "${address.ana}"}
  - name: AC-2 the deferred contact gets one too
    mail: {to: "${address.bob}"}
