# yaml-language-server: $schema=scenario.schema.json
name: A replayed webhook sends no second mail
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
      json: {type: order.delivered, order: 42, email: "${address.ana}", id: evt-1}
  - http:
      url: ${base}/webhook
      json: {type: order.delivered, order: 42, email: "${address.ana}", id: evt-1}
  - drained: {http: "${base}/queue", path: drained}
  - name: AC-1 exactly one mail arrives
    mail: {to: "${address.ana}"}
